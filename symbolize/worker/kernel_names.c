#include "symbolize/worker/kernel_names.h"

#include <stdio.h>

#include "common/ipc/file_request.h"
#include "common/pool/cache_entry.h"
#include "symbolize/protocol.h"
#include "symbolize/worker/kallsyms.h"

#define GIVE_A_COPY "give a copy of the recorded machine's /proc/kallsyms with --kallsyms"

struct kernel_names {
	struct kernel_identity identity;
	bool is_given;
	struct kallsyms *symbols;
	struct cache_key key;
	const char *problem; // Why there are no symbols.
	uint64_t slide;      // From an address in the symbols to the recorded one.
	bool trusts_modules; // Modules and BPF programs move independently of the image, on each boot.
	struct resolved_line line;
};

struct kernel_names *kernel_names_create(const struct kernel_identity *identity, bool is_given)
{
	return NEW(struct kernel_names, *identity, is_given);
}

// Asks the head for a list of symbols, and keeps it if it has addresses that can be matched with the
// recording's.
static bool adopt(struct kernel_names *names, enum file_kind kind, bool may_be_same_boot)
{
	const struct kernel_identity *identity = &names->identity;
	struct file_reply reply;
	int fd = file_request_ask(&(struct file_request){ kind, .build_id = identity->build_id }, &reply);
	struct kallsyms *symbols = kallsyms_create(fd, kind == FILE_RUNNING_KALLSYMS);
	uint64_t anchor = identity->anchor_address ? kallsyms_address_of(symbols, identity->anchor) : 0;
	if (!kallsyms_has_addresses(symbols) || (!anchor && !may_be_same_boot)) {
		kallsyms_destroy(symbols);
		return false;
	}
	names->symbols = symbols;
	if (kind == FILE_RUNNING_KALLSYMS && identity->running_boot_id[0] && !cache_is_off) {
		names->key.attachment = KERNEL_ATTACHMENT;
		snprintf(names->key.text, sizeof(names->key.text), "kallsyms-%s", identity->running_boot_id);
		kallsyms_use_cache(symbols, &names->key);
	}
	names->slide = anchor ? identity->anchor_address - anchor : 0;
	names->trusts_modules = may_be_same_boot && !names->slide;
	return true;
}

static void load(struct kernel_names *names)
{
	const struct kernel_identity *identity = &names->identity;
	if (names->is_given) {
		if (!adopt(names, FILE_GIVEN_KALLSYMS, true))
			names->problem =
				"the file given with --kallsyms holds no addresses; copy /proc/kallsyms as root";
		return;
	}
	if (identity->is_running_build && adopt(names, FILE_RUNNING_KALLSYMS, !identity->is_other_boot))
		return;
	if (adopt(names, FILE_CACHED_KALLSYMS, false))
		return;
	if (!identity->is_running_build)
		names->problem = "not known to be recorded under the running kernel; " GIVE_A_COPY;
	else if (identity->is_other_boot && !identity->anchor_address)
		names->problem = "recorded during another boot; " GIVE_A_COPY;
	else
		names->problem =
			"/proc/kallsyms hides its addresses; run as root, lower kernel.kptr_restrict, or "
			"give a copy with --kallsyms";
}

struct resolved kernel_names_lookup(struct kernel_names *names, uint64_t address)
{
	if (!names->symbols && !names->problem)
		load(names);
	if (!names->symbols)
		return answer_unnamed(address, names->problem);
	struct kernel_symbol symbol;
	if (!kallsyms_find(names->symbols, address - names->slide, &symbol) ||
	    (!symbol.is_in_image && !names->trusts_modules))
		return answer_unnamed(
			address, names->trusts_modules
					 ? "kallsyms lists no code at some sampled addresses"
					 : "its modules lay elsewhere when it was recorded; " GIVE_A_COPY);
	names->line = (struct resolved_line){ .name = symbol.name, .linkage_name = symbol.name };
	return (struct resolved){ address, symbol.offset, &names->line, 1 };
}

void kernel_names_update_cache(struct kernel_names *names)
{
	if (names->symbols)
		kallsyms_update_cache(names->symbols);
}
