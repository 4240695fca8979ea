#include "common/stream/warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/log.h"
#include "common/ipc/run_stats.h"

enum { MOST_WARNINGS = 100, MOST_KIND_BYTES = 64, MOST_MESSAGE_BYTES = 2048 };

static const char *const kind_names[WARNING_KIND_COUNT] = {
	[WARNING_CONFIG] = "config",
	[WARNING_SOURCE_LEFT_OUT] = "source_left_out",
	[WARNING_TARGET_LEFT_OUT] = "target_left_out",
	[WARNING_CHILDREN_LEFT_OUT] = "children_left_out",
	[WARNING_SLEEPERS_LEFT_OUT] = "sleepers_left_out",
	[WARNING_KERNEL_TIME_LEFT_OUT] = "kernel_time_left_out",
	[WARNING_MAPPINGS_LEFT_OUT] = "mappings_left_out",
	[WARNING_CPU_LEFT_OUT] = "cpu_left_out",
	[WARNING_PID_NAMESPACE] = "pid_namespace",
	[WARNING_RATE_LOWERED] = "rate_lowered",
	[WARNING_RING_RESIZED] = "ring_resized",
	[WARNING_DUMP_LOWERED] = "dump_lowered",
	[WARNING_NO_INTERPRETED_FRAMES] = "no_interpreted_frames",
	[WARNING_NO_COUNTS] = "no_counts",
	[WARNING_MULTIPLEXED] = "multiplexed",
	[WARNING_NEVER_RAN] = "never_ran",
	[WARNING_NO_SAMPLES] = "no_samples",
	[WARNING_UNLIKE_INPUTS] = "unlike_inputs",
	[WARNING_INPUT_UNUSED] = "input_unused",
	[WARNING_MODULES_MISSING] = "modules_missing",
	[WARNING_MODULES_UNVERIFIED] = "modules_unverified",
	[WARNING_NAMES_LEFT_OUT] = "names_left_out",
};
_Static_assert(WARNING_KIND_COUNT <= 64, "printed_warnings has a bit for each kind");

static struct warnings raised;
static size_t encoded_count;

const char *warning_kind_name(enum warning_kind kind)
{
	return kind_names[kind];
}

void warnings_add(struct warnings *warnings, const char *kind, const char *message)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	buffer_append(&text, kind, strnlen(kind, MOST_KIND_BYTES));
	buffer_append_u8(&text, 0);
	buffer_append(&text, message, strnlen(message, MOST_MESSAGE_BYTES));
	if (warnings_count(warnings) < MOST_WARNINGS)
		intern_bytes(&warnings->texts, text.bytes, text.size);
}

__attribute__((format(printf, 3, 0))) static void keep(enum warning_kind kind, bool prints,
						       const char *format, va_list args)
{
	char message[MOST_MESSAGE_BYTES];
	vsnprintf(message, sizeof(message), format, args);
	size_t count_before = warnings_count(&raised);
	warnings_add(&raised, kind_names[kind], message);
	if (prints && warnings_count(&raised) > count_before) {
		log_warning("%s", message);
		run_stats()->printed_warnings |= UINT64_C(1) << kind;
	}
}

void warning_raise(enum warning_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	keep(kind, true, format, args);
	va_end(args);
}

void warning_raise_quietly(enum warning_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	keep(kind, false, format, args);
	va_end(args);
}

void warning_encode(const struct recording *recording, struct warning warning, struct buffer *out)
{
	Unspool__Warning body = UNSPOOL__WARNING__INIT;
	body.kind = (char *)warning.kind;
	body.message = (char *)warning.message;
	note_encode(recording, &NOTE_OF(WARNING, .warning = &body), out);
}

void warnings_encode_raised(const struct recording *recording, struct buffer *out)
{
	while (encoded_count < warnings_count(&raised))
		warning_encode(recording, warnings_at(&raised, encoded_count++), out);
}

void warnings_deinit(struct warnings *warnings)
{
	intern_deinit(&warnings->texts);
}

void warnings_add_note(struct warnings *warnings, const Note *note)
{
	if (note->body_case == UNSPOOL__NOTE__BODY_WARNING)
		warnings_add(warnings, note->warning->kind ?: "", note->warning->message ?: "");
}

struct warning warnings_at(const struct warnings *warnings, size_t index)
{
	const char *kind = intern_at(&warnings->texts, (uint32_t)index);
	return (struct warning){ kind, kind + strlen(kind) + 1 };
}

static bool was_printed(struct warning warning)
{
	for (size_t kind = 0; kind < WARNING_KIND_COUNT; kind++)
		if (!strcmp(warning.kind, kind_names[kind]))
			return run_stats()->printed_warnings >> kind & 1;
	return false;
}

void warnings_print(const struct warnings *warnings)
{
	for (size_t i = 0; i < warnings_count(warnings); i++)
		if (!was_printed(warnings_at(warnings, i)))
			log_warning("%s", warnings_at(warnings, i).message);
}
