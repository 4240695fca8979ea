#include "common/profile/findings.h"

#include "common/base/log.h"
#include "common/base/units.h"

enum {
	MAX_LINES = 4,       // Of each kind, without -v.
	RARE_FRACTION = 200, // Below one sample in this many, a finding is rare.
	BUSY_FRACTION = 20,  // With one sample in this many as its own, a module would repay a debug file.
	MAX_LIST_BYTES = 1500,
};

static const char *const explanations[STACK_END_COUNT] = {
	[END_DUMP_EXHAUSTED] =
		"the stack went on past its dump; --stack-copy bpf, as root, copies whole stacks, and the largest dump is --call-graph dwarf,65528",
	[END_NO_UNWIND_INFO] =
		"no unwind tables cover the code; build with -fasynchronous-unwind-tables or install its debug file",
	[END_NO_MODULE] = "no file could be read for the code, or its caller's address lies in no mapping",
	[END_BAD_FRAME] =
		"a frame made no sense; the unwind tables are wrong there, or the code switches stacks",
	[END_DEPTH_LIMIT] =
		"the stack was too deep; raise --max-stack, or if frame pointers or LBR gave the callers, use --call-graph dwarf",
	[END_SHED] =
		"capture or unwinding fell behind, so stacks were shed; raise -j, --max-queued or -m, or sample less often",
	[END_DEFERRED_MISSING] = "the kernel never delivered the user frames; try --no-defer",
	[END_WORKER_FAILED] = "unwinding them kept crashing or hanging workers",
};

void findings_deinit(struct findings *findings)
{
	ARRAY_DEINIT(&findings->hits);
	table_deinit(&findings->early_stacks);
	ranking_deinit(&findings->early_ends);
	ranking_deinit(&findings->problems);
	ranking_deinit(&findings->debug_files);
	ranking_deinit(&findings->files);
	warnings_deinit(&findings->warnings);
}

static const struct location_row *location_of(const struct tables *tables, uint32_t node)
{
	return &tables->locations.items[tables->nodes.items[node].location];
}

static void name_early_ends(struct findings *findings)
{
	const struct tables *tables = &findings->profile->tables;
	TABLE_EACH (entry, &findings->early_stacks) {
		enum stack_end end = entry->key >> 32;
		bool is_about_module = end != END_SHED && end != END_DEFERRED_MISSING;
		uint32_t outermost = is_about_module ? (uint32_t)entry->key : 0;
		while (tables->nodes.items[outermost].caller)
			outermost = tables->nodes.items[outermost].caller;
		const struct module_row *module =
			&tables->modules.items[location_of(tables, outermost)->module];
		const char *path = module->kind == MODULE_UNKNOWN || module->kind == MODULE_KERNEL
					   ? ""
					   : tables_text(tables, module->path);
		ranking_add(&findings->early_ends, (struct ranked){ end, path, "", entry->number });
	}
	table_deinit(&findings->early_stacks);
}

static uint64_t problem_key(const struct location_row *location)
{
	return key_pair(location->module, location->problem * PROBLEM_KIND_COUNT + location->problem_kind);
}

static bool lacks_debug_file(enum problem_kind kind)
{
	return kind == PROBLEM_NO_DEBUG_FILE || kind == PROBLEM_NO_DEBUG_LINK;
}

// Counts, by problem_key, the samples whose innermost user frame is there. One in the C library counts for
// the module that called it too.
static void count_own_samples(const struct findings *findings, struct table *own)
{
	const struct tables *tables = &findings->profile->tables;
	for (uint32_t leaf = 1; leaf < findings->hits.count; leaf++) {
		if (!findings->hits.items[leaf])
			continue;
		uint32_t node = innermost_user_node(tables, leaf), module = location_of(tables, node)->module;
		table_put(own, problem_key(location_of(tables, node)))->number += findings->hits.items[leaf];
		if (!module_path_is_c_library(tables_text(tables, tables->modules.items[module].path)))
			continue;
		while (node && location_of(tables, node)->module == module)
			node = tables->nodes.items[node].caller;
		table_put(own, problem_key(location_of(tables, node)))->number += findings->hits.items[leaf];
	}
}

// Counts, by problem_key, the samples that pass through. One that enters a module twice counts twice.
static void count_passes(const struct findings *findings, struct table *passes)
{
	const struct tables *tables = &findings->profile->tables;
	const struct node_row *nodes = tables->nodes.items;
	// Unlike the locations themselves, these fit the caches.
	SCOPED_FREE uint64_t *keys = xcalloc_resident(tables->locations.count, sizeof(*keys));
	for (size_t i = 0; i < tables->locations.count; i++)
		keys[i] = problem_key(&tables->locations.items[i]);
	SCOPED_FREE uint64_t *hits = xcalloc_resident(findings->hits.count, sizeof(*hits));
	for (size_t node = findings->hits.count; node-- > 1;) {
		hits[node] += findings->hits.items[node];
		uint32_t caller = nodes[node].caller;
		hits[caller] += hits[node];
		if (hits[node] && keys[nodes[node].location] != keys[nodes[caller].location])
			table_put(passes, keys[nodes[node].location])->number += hits[node];
	}
}

// With -q only warnings are given, and a pass over all the nodes is seldom needed
// for that.
static bool may_report_modules(const struct tables *tables)
{
	ARRAY_EACH (module, &tables->modules)
		if (module->kind == MODULE_FILE && module->state != MODULE_VERIFIED)
			return true;
	ARRAY_EACH (location, &tables->locations)
		if (location->problem_kind == PROBLEM_GIVEN_UP)
			return true;
	return log_level > LOG_QUIET;
}

static void name_modules(struct findings *findings)
{
	const struct tables *tables = &findings->profile->tables;
	SCOPED(table_deinit) struct table passes = { 0 };
	SCOPED(table_deinit) struct table own = { 0 };
	if (log_level > LOG_QUIET)
		count_own_samples(findings, &own);
	if (may_report_modules(tables))
		count_passes(findings, &passes);
	ARRAY_DEINIT(&findings->hits);
	TABLE_EACH (entry, &passes) {
		const struct module_row *module = &tables->modules.items[entry->key >> 32];
		const char *path = tables_text(tables, module->path);
		const char *problem = tables_text(tables, (uint32_t)entry->key / PROBLEM_KIND_COUNT);
		enum problem_kind kind = (uint32_t)entry->key % PROBLEM_KIND_COUNT;
		enum module_state state = module->kind == MODULE_FILE ? module->state : MODULE_VERIFIED;
		if (state != MODULE_VERIFIED)
			ranking_add(&findings->files, (struct ranked){ state, path, "", entry->number });
		if (!*problem || (state != MODULE_VERIFIED && state != MODULE_UNVERIFIED))
			continue;
		if (lacks_debug_file(kind))
			ranking_add(
				&findings->debug_files,
				(struct ranked){ kind, path, problem, table_put(&own, entry->key)->number });
		else
			ranking_add(&findings->problems,
				    (struct ranked){ kind, path, problem, entry->number });
	}
}

void findings_add(struct findings *findings, const struct item *item)
{
	if (item->kind == ITEM_RESTART) {
		name_early_ends(findings);
		name_modules(findings);
	}
	if (item->kind != ITEM_SAMPLE || !event_is_profiled(item->sample.event))
		return;
	const struct stack *stack = &item->sample.stack;
	ARRAY_COVER(&findings->hits, (size_t)stack->node + 1);
	if (++findings->hits.items[stack->node] == UINT16_MAX)
		name_modules(findings);
	findings->samples++;
	if (stack_end_is_incomplete(stack->end) && log_level > LOG_QUIET)
		table_put(&findings->early_stacks, key_pair(stack->end, stack->node))->number++;
}

static bool is_worth_a_line(const struct findings *findings, const struct ranking *ranking,
			    const struct ranked *item)
{
	return log_level >= LOG_VERBOSE ||
	       (item - ranking->items.items < MAX_LINES && item->weight >= findings->samples / RARE_FRACTION);
}

static const char *explain(const struct findings *findings, enum stack_end end, const char *path)
{
	if (!strcmp(path, UPROBES_PATH))
		return "the kernel was running a probed instruction out of its place";
	if (end == END_DUMP_EXHAUSTED && recording_copies_with_bpf(findings->profile->recording))
		return "the stack went on past its copy, or into a page that was not resident; the most is --call-graph dwarf,8M";
	return explanations[end];
}

static void print_early_end(const struct findings *findings, const struct ranked *item)
{
	log_notice("%s %s ended early%s%s (%s): %s", format_count(item->weight).text,
		   item->weight == 1 ? "stack" : "stacks", *item->subject ? " in " : "", item->subject,
		   stack_end_name(item->kind), explain(findings, item->kind, item->subject));
}

// Most of a distribution's programs lack their debug files, and the C library is on every stack. So only
// modules that have samples of their own are named, and only the busiest gets a line.
static void print_missing_debug_files(const struct findings *findings)
{
	SCOPED_BUFFER struct buffer others = { 0 };
	ARRAY_EACH (item, &findings->debug_files.items) {
		bool matters = item->weight * BUSY_FRACTION >= findings->samples;
		if (log_level >= LOG_VERBOSE || (matters && item == findings->debug_files.items.items))
			log_notice("%s: %s", item->subject, item->detail);
		else if (matters)
			buffer_printf(&others, "%s%s", others.size ? ", " : "", item->subject);
	}
	if (others.size)
		log_more("also without debug files (-v names them): %s", buffer_text(&others));
}

// Lists the files that were not used, or else those that were used unverified.
static void warn_of_files(struct findings *findings, enum warning_kind kind, const char *heading)
{
	const struct ranking *files = &findings->files;
	const bool unverified = kind == WARNING_MODULES_UNVERIFIED;
	SCOPED_BUFFER struct buffer list = { 0 };
	size_t left_out = 0;
	ARRAY_EACH (file, &files->items) {
		if ((file->kind == MODULE_UNVERIFIED) != unverified)
			continue;
		if (list.size > MAX_LIST_BYTES)
			left_out++;
		else
			buffer_printf(&list, "%s%s%s", list.size ? ", " : "", file->subject,
				      file->kind == MODULE_MISMATCHED
					      ? " (mismatched: not the recorded build)"
					      : "");
	}
	if (left_out)
		buffer_printf(&list, " and %zu more", left_out);
	SCOPED_FREE char *message = xasprintf("%s: %s", heading, buffer_text(&list));
	if (list.size)
		warnings_add(&findings->warnings, warning_kind_name(kind), message);
}

void findings_finish(struct findings *findings)
{
	name_early_ends(findings);
	name_modules(findings);
	ranking_sort(&findings->early_ends);
	ranking_sort(&findings->problems);
	ranking_sort(&findings->debug_files);
	ranking_sort(&findings->files);
	warn_of_files(findings, WARNING_MODULES_UNVERIFIED,
		      "used unverified, for want of a build id to check");
	warn_of_files(findings, WARNING_MODULES_MISSING,
		      "missing modules are named by offset; give --symfs a folder that holds them");
	ARRAY_EACH (item, &findings->problems.items) {
		if (item->kind != PROBLEM_GIVEN_UP)
			continue;
		SCOPED_FREE char *message = xasprintf("%s: %s", item->subject, item->detail);
		warnings_add(&findings->warnings, warning_kind_name(WARNING_NAMES_LEFT_OUT), message);
	}
}

void findings_print(const struct findings *findings)
{
	ARRAY_EACH (item, &findings->early_ends.items)
		if (is_worth_a_line(findings, &findings->early_ends, item))
			print_early_end(findings, item);
	ARRAY_EACH (item, &findings->problems.items)
		if (item->kind != PROBLEM_GIVEN_UP && is_worth_a_line(findings, &findings->problems, item))
			log_notice("%s: %s", item->subject, item->detail);
	print_missing_debug_files(findings);
	warnings_print(&findings->warnings);
}
