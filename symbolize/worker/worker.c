#include "symbolize/worker/worker.h"

#include "common/pool/cache_entry.h"
#include "common/pool/worker.h"
#include "symbolize/protocol.h"
#include "symbolize/worker/jit_names.h"
#include "symbolize/worker/kernel_names.h"

#define KILLS_WORKERS "worker_failed: reading it keeps killing workers"
#define DOES_NOT_FIT "worker_failed: not even its symbols fit under the memory cap; raise --max-memory"
#define ITEM_KILLS_WORKERS "worker_failed: naming this address keeps killing workers"
#define DEBUG_INFO_KILLS "only its symbol table is used, since reading its debug info kills or hangs workers"
#define DEBUG_INFO_DOES_NOT_FIT \
	"only its symbol table is used, since its debug info does not fit under the memory cap; raise --max-memory"
#define HAS_VANISHED "the file was removed or changed before its names were read"

struct name_source {
	// Both are NULL for the kernel, and for a file that cannot be read.
	struct resolver *resolver;
	struct jit_log *log;
	const char *problem; // Why it is read in part or not at all; or NULL.
};

struct worker {
	const struct pool_options *options;
	struct table sources; // By attachment.
	struct kernel_names *kernel;
};

static void attach_module(const struct worker *worker, const struct attachment *attachment,
			  struct name_source *source)
{
	if (attachment->crash_count)
		source->problem = attachment->blamed_for_size ? DEBUG_INFO_DOES_NOT_FIT : DEBUG_INFO_KILLS;
	struct resolver_options options = { .no_inline = worker->options->no_inline,
					    .symbols_only = attachment->crash_count > 0 };
	struct module module = module_from_description(attachment->description);
	source->resolver = resolver_create(&module, attachment->fd, &options);
}

static void attach(void *context, const struct attachment *attachment)
{
	struct worker *worker = context;
	struct name_source *source = xcalloc(1, sizeof(*source));
	table_put(&worker->sources, attachment->number)->pointer = source;
	if (attachment->crash_count >= MAX_CRASHES) {
		source->problem = attachment->blamed_for_size ? DOES_NOT_FIT : KILLS_WORKERS;
		fd_release(&attachment->fd);
	} else if (attachment->number == KERNEL_ATTACHMENT) {
		struct kernel_identity identity;
		memcpy(&identity, attachment->description, sizeof(identity));
		worker->kernel = kernel_names_create(&identity, worker->options->search.kallsyms != NULL);
	} else if (attachment->fd < 0) {
		source->problem = HAS_VANISHED;
	} else if (attachment->number >= FIRST_LOG_ATTACHMENT) {
		source->log = xmemdup(&(struct jit_log){ attachment->fd, attachment->description[0] },
				      sizeof(struct jit_log));
	} else {
		attach_module(worker, attachment, source);
	}
}

static struct resolved answer(const struct worker *worker, const struct question *question,
			      const struct code_question *code)
{
	const struct name_source *source = table_pointer(&worker->sources, question->attachment);
	if (question->attachment == KERNEL_ATTACHMENT && worker->kernel)
		return kernel_names_lookup(worker->kernel, question->file_offset);
	if (source->log)
		return jit_log_name(source->log, question->file_offset, code);
	struct resolved resolved = source->resolver ? resolver_lookup(source->resolver, question->file_offset)
						    : answer_unnamed(question->file_offset, NULL);
	if (source->problem) {
		resolved.problem = source->problem;
		resolved.problem_kind = PROBLEM_GIVEN_UP;
	}
	return resolved;
}

// The head takes an empty reply for a failure.
static void step_log(const struct worker *worker, const struct question *question, struct buffer *reply)
{
	const struct name_source *source = table_pointer(&worker->sources, question->attachment);
	if (!worker_begin_item(0) || !source->log)
		return;
	worker_enter_attachment(question->attachment);
	jit_log_step(source->log, *(const struct log_position *)(question + 1), reply);
}

static void serve(void *context, const uint8_t *request, size_t size, struct buffer *reply)
{
	const struct worker *worker = context;
	struct cursor in = cursor_over(request, size);
	for (uint32_t i = 0; in.left; i++) {
		const struct question *question = (const void *)cursor_take(&in, 1, sizeof(*question));
		if (!table_find(&worker->sources, question->attachment))
			worker_fetch_attachment(question->attachment);
		if (question->kind == QUESTION_LOG_STEP) {
			step_log(worker, question, reply);
			return;
		}
		const struct code_question *code =
			(const void *)cursor_take(&in, question->kind == QUESTION_CODE, sizeof(*code));
		struct resolved resolved = answer_unnamed(question->file_offset, ITEM_KILLS_WORKERS);
		if (worker_begin_item(i)) {
			worker_enter_attachment(question->attachment);
			resolved = answer(worker, question, code);
			worker_enter_attachment(NO_ATTACHMENT);
		}
		answer_encode(&resolved, reply);
	}
	if (worker->kernel)
		kernel_names_update_cache(worker->kernel);
}

int symbolize_worker_main(const struct pool_options *options)
{
	// Static, so that the caches count as reachable: freeing them would only delay the end of the run.
	static struct worker worker;
	worker.options = options;
	cache_is_off = options->search.no_cache;
	return worker_run(&(struct worker_handlers){ attach, serve, &worker });
}
