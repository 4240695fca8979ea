# shellcheck shell=bash
# Twelve events share six counters. Their scaled counts agree with those of perf stat.
# guests: arm64-6.1-icount arm64-6.12-icount
# build: fixed_work tests/fixtures/capture/fixed_work.c

events=instructions$(printf ',instructions%.0s' {2..12})
perf stat -x, -o counted -e "$events" fixed_work
theirs=$(awk -F, '/instructions/ { sum += $1 } END { printf "%.0f", sum / 12 }' counted)

# Overflows of instructions come late under emulation, so the counters are polled.
for _ in {1..12}; do
	echo "data_sources { config { name: 'linux.perf' perf_event_config {
		timebase { counter: HW_INSTRUCTIONS poll_period_ms: 100 } } } }"
done >config
unspool record -q --config config -o p.unspool --stats stats -- fixed_work
jq -e '.warnings | any(.kind == "multiplexed")' stats
unspool report -i p.unspool >table
grep -oE '~[0-9,]+' table | tr -d '~,' >estimates
expect 'estimates' "$(wc -l <estimates) == 12"
while read -r ours; do
	expect 'ours over perf stat' "$ours / $theirs > 0.9 && $ours / $theirs < 1.1"
done <estimates

unspool record -e "{cycles,$events}" -o p.unspool -- true 2>log && fail 'A group larger than the PMU was accepted.'
expect_contains log 'no counter left for it after the group.s first 7 events'
unspool record -e cache-misses -o p.unspool -- true 2>log && fail 'An event that the PMU lacks was accepted.'
expect_contains log 'counts cycles, but not this event'
