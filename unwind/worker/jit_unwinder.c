#include "unwind/worker/jit_unwinder.h"

#include <gelf.h>
#include <sys/stat.h>

#include "common/jit/jitdump.h"
#include "common/pool/worker.h"
#include "unwind/worker/row.h"
#include "unwind/worker/rule_cache.h"

// These bound a file's index to 64 MB and its rules to 2 MB. Later code is walked by frame pointer.
enum { MOST_ENTRIES = 256 * 1024, MOST_RULES = 64 * 1024 };

struct jitdump_rules {
	int fd;
	struct log_position position;
	struct code_index index; // From the first load that has an unwinding record on.
	struct table rules;      // By position in the index's code.
	uint64_t checked_time;   // Of the sample for which the file's size was last looked at.
	off_t read_size;
};

static void forget_contents(struct jitdump_rules *file)
{
	code_index_deinit(&file->index);
	table_deinit(&file->rules);
}

void jit_unwinder_deinit(struct jit_unwinder *unwinder)
{
	TABLE_EACH (entry, &unwinder->dumps) {
		struct jitdump_rules *file = entry->pointer;
		forget_contents(file);
		close(file->fd);
		free(file);
	}
	table_deinit(&unwinder->dumps);
}

void jit_unwinder_add(struct jit_unwinder *unwinder, uint32_t module, int fd)
{
	table_put(&unwinder->dumps, module)->pointer =
		xmemdup(&(struct jitdump_rules){ fd }, sizeof(struct jitdump_rules));
}

static bool is_full(const struct jitdump_rules *file)
{
	return file->index.entries.count >= MOST_ENTRIES;
}

static void catch_up(struct jitdump_rules *file, uint64_t time)
{
	struct stat status;
	if (time == file->checked_time || fstat(file->fd, &status) < 0)
		return;
	file->checked_time = time;
	if (status.st_size == file->read_size)
		return;
	file->read_size = status.st_size;
	code_list entries = { 0 };
	for (enum log_status outcome = LOG_FILE_HAS_MORE;
	     (outcome == LOG_FILE_HAS_MORE || outcome == LOG_FILE_REWRITTEN) && !is_full(file);
	     entries.count = 0) {
		outcome = log_file_step(file->fd, jitdump_read_entry, &file->position, &entries);
		if (outcome == LOG_FILE_REWRITTEN)
			forget_contents(file);
		ARRAY_EACH (entry, &entries)
			if ((entry->unwinding || file->index.entries.count) && !is_full(file))
				code_index_add(&file->index, *entry);
		worker_progress();
	}
	ARRAY_DEINIT(&entries);
}

static const struct code_entry *find_code(const struct jitdump_rules *file,
					  const struct job_jitdumps *jitdumps,
					  const struct jitdump_view *view, uint64_t address)
{
	const code_list *entries = &file->index.entries;
	uint64_t time = jitdump_view_time(view, &jitdumps->clocks, &file->position, jitdumps->time);
	if (is_full(file) && time >= entries->items[entries->count - 1].time)
		return NULL;
	return code_index_find(&file->index, address, jitdump_view_writer(view, &file->position), time).entry;
}

// libdw reads CFI only from ELF files, so the record's .eh_frame is wrapped in the least that passes for one.
struct eh_frame_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
};

static void wrap_eh_frame(struct cursor eh_frame, uint64_t address, uint16_t machine, struct buffer *out)
{
	const struct eh_frame_file file = {
		.header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    ET_DYN,
			    machine,
			    EV_CURRENT,
			    .e_shoff = offsetof(struct eh_frame_file, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = COUNT_OF(file.sections),
			    .e_shstrndx = 1 },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct eh_frame_file, names),
				      .sh_size = sizeof(file.names) },
			      [2] = { .sh_name = 1,
				      .sh_type = SHT_PROGBITS,
				      .sh_addr = address,
				      .sh_offset = sizeof(file),
				      .sh_size = eh_frame.left } },
		.names = "\0.eh_frame",
	};
	buffer_append(out, &file, sizeof(file));
	buffer_append(out, eh_frame.next, eh_frame.left);
}

// One row of a record, with all that it borrows from. All zeros is none.
struct jit_row {
	struct buffer image;
	Elf *elf;
	Dwarf_CFI *cfi;
	Dwarf_Frame *row;
};

static void jit_row_deinit(struct jit_row *row)
{
	free(row->row);
	if (row->cfi)
		dwarf_cfi_end(row->cfi);
	elf_end(row->elf);
	buffer_deinit(&row->image);
}

static bool read_row(int fd, const struct code_entry *code, uint64_t offset, uint16_t machine,
		     struct jit_row *out)
{
	SCOPED(log_file_deinit) struct log_file file = { fd };
	struct jitdump_load load;
	if (!jitdump_load_at(&file, code->record, &load))
		return false;
	wrap_eh_frame(jitdump_eh_frame_at(&file, code->unwinding), load.start + ALIGN_UP(load.size, 8),
		      machine, &out->image);
	elf_version(EV_CURRENT);
	out->elf = elf_memory((char *)out->image.bytes, out->image.size);
	out->cfi = dwarf_getcfi_elf(out->elf);
	return out->cfi && dwarf_cfi_addrframe(out->cfi, load.start + offset, &out->row) == 0;
}

static struct rule rule_at(struct jitdump_rules *file, const struct code_entry *code, uint64_t offset,
			   const struct architecture *arch)
{
	struct rule rule = { .kind = RULE_NO_CFI };
	const struct table_entry *known = table_find(&file->rules, code->position + offset);
	if (known)
		return rule_in(known);
	SCOPED(jit_row_deinit) struct jit_row row = { 0 };
	if (read_row(file->fd, code, offset, arch->machine, &row))
		rule = row_to_rule(row.row, arch);
	if (file->rules.count == MOST_RULES)
		table_deinit(&file->rules);
	memcpy(&table_put(&file->rules, code->position + offset)->number, &rule, sizeof(rule));
	return rule;
}

static enum step_result step_in(struct jitdump_rules *file, const struct code_entry *code, uint64_t offset,
				const struct dump *dump, bool is_careful, struct register_state *frame)
{
	const struct rule rule = rule_at(file, code, offset, dump->arch);
	if (rule.kind == RULE_ROOT || rule.kind == RULE_NO_CFI)
		return rule.kind == RULE_ROOT ? STEP_AT_ROOT : STEP_FAILED;
	if (rule.kind != RULE_GENERAL && !is_careful)
		return rule_step(rule, dump, frame);
	SCOPED(jit_row_deinit) struct jit_row row = { 0 };
	return read_row(file->fd, code, offset, dump->arch->machine, &row) ? row_step(row.row, dump, frame)
									   : STEP_FAILED;
}

enum step_result jit_unwinder_step(struct jit_unwinder *unwinder, const struct job_jitdumps *jitdumps,
				   const struct dump *dump, bool is_careful, struct register_state *frame)
{
	const uint64_t address = frame->registers[dump->arch->pc] - frame->is_return;
	const struct code_entry *code = NULL;
	enum step_result status = STEP_FAILED;
	for (size_t i = 0; i < jitdumps->view_count && !code; i++) {
		const struct jitdump_view *view = &jitdumps->views[i];
		struct jitdump_rules *file = table_pointer(&unwinder->dumps, view->module);
		if (!file)
			continue;
		worker_enter_attachment(view->module);
		catch_up(file, jitdumps->time);
		code = find_code(file, jitdumps, view, address);
		if (code && code->unwinding)
			status = step_in(file, code, address - code->start, dump, is_careful, frame);
		worker_enter_attachment(NO_ATTACHMENT);
	}
	return status;
}
