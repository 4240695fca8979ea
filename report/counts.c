// The tables that need no call tree: samples over time, the counters of a group, and who woke whom.
#include "common/base/units.h"
#include "common/profile/ipc_role.h"
#include "report/views.h"

// Lists the rows in the order of their keys.
static standings in_time_order(const struct sums *sums)
{
	standings list = { 0 };
	for (uint32_t row = 0; row < sums->keys.count; row++)
		ARRAY_PUSH(&list, { row, UINT64_MAX - sums->keys.items[row] });
	standings_sort(&list);
	return list;
}

// Time is shown whole unless a limit was asked for.
static size_t intervals_to_fill(const struct view *view, size_t count)
{
	return view->options->top ? printer_rows_to_fill(&view->printer, count) : count;
}

static void print_start_cell(struct view *view, uint64_t interval)
{
	uint64_t length_ns = view->options->interval_ns;
	print_cell_format(&view->printer, "%.*f", length_ns % NS_PER_MS ? 6 : 3,
			  (double)(interval * length_ns) / (double)NS_PER_SECOND);
}

void view_intervals(struct view *view, const struct event_digest *event)
{
	struct printer *printer = &view->printer;
	SCOPED_ARRAY standings list = in_time_order(&event->amounts);
	print_number_column(printer, "Second");
	print_number_column(printer, "Samples");
	if (event->is_by_period)
		print_number_column(printer, digest_weighs_time(event) ? "Time" : "Events");
	print_number_column(printer, "Share");
	for (size_t i = 0; i < intervals_to_fill(view, list.count); i++) {
		const uint64_t *sums = sums_row(&event->amounts, list.items[i].number);
		print_start_cell(view, event->amounts.keys.items[list.items[i].number]);
		print_amount_cell(printer, sums[SUM_COUNT], false);
		if (event->is_by_period)
			print_amount_cell(printer, sums[SUM_WEIGHT], digest_weighs_time(event));
		print_share_cell(printer, sums[SUM_WEIGHT], event->weight);
	}
	print_table(printer, list.count);
}

// One member of a group over another, as places in the group.
struct ratio {
	size_t over, under;
	double scale;
};

struct group {
	const struct profile *profile;
	const struct event_digest *leader;
	bool has_all_counts; // Else only the members that take samples have any: their periods.
	ARRAY(struct ratio) ratios;
};

// Returns the member's place, or SIZE_MAX.
static size_t find_member(const struct group *group, enum ipc_role role)
{
	for (size_t i = 0; i < group->leader->members.count; i++)
		if (event_ipc_role(group->profile->recording, group->leader->members.items[i]) == role)
			return i;
	return SIZE_MAX;
}

static bool is_known(const struct group *group, size_t place)
{
	const struct event *member = group->leader->members.items[place];
	return !counter_never_ran(group->leader->times) &&
	       (group->has_all_counts || (member->role != ROLE_COUNTED && member->attr.sample_period));
}

// The ratios are instructions over cycles, and each other member over the first. Over a clock, a count is
// given per second.
static void print_counter_columns(struct printer *printer, struct group *group)
{
	const struct event *const *members = group->leader->members.items;
	size_t instructions = find_member(group, IPC_INSTRUCTIONS);
	size_t cycles = find_member(group, IPC_CYCLES);
	bool has_ipc = instructions != SIZE_MAX && cycles != SIZE_MAX;
	for (size_t i = 0; i < group->leader->members.count; i++)
		print_number_column(printer, members[i]->name);
	if (has_ipc) {
		print_number_column(printer, "IPC");
		ARRAY_PUSH(&group->ratios, { instructions, cycles, 1 });
	}
	for (size_t i = 1; i < group->leader->members.count; i++) {
		if (has_ipc && MIN(instructions, cycles) == 0 && MAX(instructions, cycles) == i)
			continue;
		bool is_rate = event_unit(members[0]) == UNIT_NANOSECONDS &&
			       event_unit(members[i]) != UNIT_NANOSECONDS;
		SCOPED_FREE char *heading =
			xasprintf("%s/%s", members[i]->name, is_rate ? "s" : members[0]->name);
		print_number_column(printer, heading);
		ARRAY_PUSH(&group->ratios, { i, 0, is_rate ? (double)NS_PER_SECOND : 1 });
	}
}

// A group is multiplexed as a whole, so its ratios need no scaling, but they too rest on part of the time.
static void print_counter_cells(struct printer *printer, const struct group *group, const uint64_t *counts)
{
	const char *mark = counter_is_multiplexed(group->leader->times) ? "~" : "";
	for (size_t i = 0; i < group->leader->members.count; i++) {
		uint64_t count = counter_scale(group->leader->times, counts[i]);
		bool is_time = count && event_unit(group->leader->members.items[i]) == UNIT_NANOSECONDS;
		if (is_known(group, i))
			print_cell_format(printer, "%s%s", mark,
					  (is_time ? format_duration(count) : format_count(count)).text);
		else
			print_cell(printer, "-");
	}
	ARRAY_EACH (ratio, &group->ratios) {
		if (!counts[ratio->under] || !is_known(group, ratio->over) ||
		    !is_known(group, ratio->under)) {
			print_cell(printer, "-");
			continue;
		}
		double value = ratio->scale * (double)counts[ratio->over] / (double)counts[ratio->under];
		print_cell_format(printer, "%s%.*f", mark,
				  value >= 1000          ? 0
				  : value && value < 0.1 ? 5
							 : 2,
				  value);
	}
}

static void add_counts(uint64_t *to, const struct sums *from, size_t row)
{
	for (size_t i = 0; i < from->width; i++)
		to[i] += sums_row(from, row)[i];
}

// The totals that capture has read stand for the whole recording, so they serve only if no sample was left
// out.
static bool take_read_totals(const struct group *group, uint64_t *totals)
{
	const struct event_digest *leader = group->leader;
	const struct event_totals *by_event = group->profile->event_totals;
	uint64_t samples = 0;
	ARRAY_EACH (member, &leader->members)
		samples += by_event[(*member)->index].samples;
	if (!by_event[leader->event->index].has_count || samples != leader->counter_samples)
		return false;
	for (size_t i = 0; i < leader->members.count; i++)
		totals[i] = by_event[leader->members.items[i]->index].count;
	return true;
}

static void print_group_totals(struct printer *printer, struct group group)
{
	const struct event_digest *leader = group.leader;
	SCOPED_FREE uint64_t *totals = xcalloc(leader->members.count, sizeof(*totals));
	for (size_t row = 0; row < leader->counters.keys.count; row++)
		add_counts(totals, &leader->counters, row);
	bool is_whole = take_read_totals(&group, totals);
	group.has_all_counts |= is_whole;
	print_line(printer, "Counters of the group of %s%s", leader->event->name,
		   is_whole ? "" : ", up to its last samples");
	print_counter_columns(printer, &group);
	print_counter_cells(printer, &group, totals);
	print_table(printer, 1);
	ARRAY_DEINIT(&group.ratios);
}

static void print_group_over_time(struct view *view, struct group *group)
{
	const struct sums *counters = &group->leader->counters;
	SCOPED_ARRAY standings list = in_time_order(counters);
	print_number_column(&view->printer, "Second");
	print_counter_columns(&view->printer, group);
	for (size_t i = 0; i < intervals_to_fill(view, list.count); i++) {
		print_start_cell(view, counters->keys.items[list.items[i].number]);
		print_counter_cells(&view->printer, group, sums_row(counters, list.items[i].number));
	}
	print_table(&view->printer, list.count);
}

// What was counted since the group's previous sample goes to the place where this one was taken.
static void print_group_by_row(struct view *view, struct group *group)
{
	const struct sums *counters = &group->leader->counters;
	struct sums by_row = { counters->width };
	for (size_t i = 0; i < counters->keys.count; i++) {
		uint32_t self = call_tree_self_node(view->tree, group->leader->event,
						    (uint32_t)counters->keys.items[i]);
		add_counts(sums_for(&by_row, rows_of_node(&view->rows, self)), counters, i);
	}
	SCOPED_ARRAY standings list = { 0 };
	for (uint32_t i = 0; i < by_row.keys.count; i++)
		ARRAY_PUSH(&list, { (uint32_t)by_row.keys.items[i], sums_row(&by_row, i)[0],
				    sums_row(&by_row, i)[by_row.width > 1] });
	standings_sort(&list);
	print_counter_columns(&view->printer, group);
	rows_print_columns(&view->rows, &view->printer);
	for (size_t i = 0; i < printer_rows_to_fill(&view->printer, list.count); i++) {
		uint32_t row = list.items[i].number;
		print_counter_cells(&view->printer, group, sums_for(&by_row, row));
		rows_print_cells(&view->rows, row, &view->printer);
	}
	print_table(&view->printer, list.count);
	sums_deinit(&by_row);
}

void view_counters(struct view *view, const struct digest *digest, const struct event_digest *leader)
{
	struct group group = { &digest->profile, leader, leader->event->attr.sample_type & PERF_SAMPLE_READ };
	print_gap(&view->printer);
	print_group_totals(&view->printer, group);
	if (!leader->counters.keys.count ||
	    (leader->event->role == ROLE_POLLED && !view->options->interval_ns))
		return;
	print_gap(&view->printer);
	if (view->options->interval_ns)
		print_group_over_time(view, &group);
	else
		print_group_by_row(view, &group);
	ARRAY_DEINIT(&group.ratios);
}

void view_wakeups(struct view *view, const struct event_digest *event)
{
	struct printer *printer = &view->printer;
	SCOPED_ARRAY standings list = { 0 };
	for (uint32_t row = 0; row < event->waits.wakeups.keys.count; row++) {
		const uint64_t *sums = sums_row(&event->waits.wakeups, row);
		ARRAY_PUSH(&list, { (uint32_t)event->waits.wakeups.keys.items[row], sums[SUM_WEIGHT],
				    sums[SUM_COUNT] });
	}
	standings_sort(&list);
	print_gap(printer);
	print_line(printer, "Who woke whom");
	print_number_column(printer, "Blocked");
	print_number_column(printer, "Wake-ups");
	print_text_column(printer, "Waker");
	print_text_column(printer, "Woken");
	print_name_column(printer, "Waker's function");
	for (size_t i = 0; i < printer_rows_to_fill(printer, list.count); i++) {
		const struct wakeup *wakeup =
			(const struct wakeup *)intern_at(&event->waits.wakeup_keys, list.items[i].number);
		print_amount_cell(printer, list.items[i].first, true);
		print_amount_cell(printer, list.items[i].second, false);
		print_cell(printer, call_tree_text(view->tree, wakeup->waker));
		print_cell(printer, call_tree_text(view->tree, wakeup->woken));
		print_cell(printer, call_tree_text(view->tree, wakeup->function));
	}
	print_table(printer, list.count);
}
