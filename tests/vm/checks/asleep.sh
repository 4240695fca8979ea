# shellcheck shell=bash
# A deadlock is found by attaching afterwards, with and without BPF.
# guests: amd64-5.10 amd64-6.1 arm64-6.1 arm64-6.12
# build: stuck tests/fixtures/waits/stuck.c -fno-optimize-sibling-calls

mkfifo go
stuck &
pid=$!
trap 'kill $pid' EXIT
until [[ -e ready ]] && ! grep -q ') [^S] ' /proc/$pid/task/*/stat; do sleep 0.1; done

# An emulator may need longer than the first of these to read four threads, and a warning then says so.
for duration in 0.3s 3s 30s; do
	unspool record -q --off-cpu --event off-cpu --weight samples --duration $duration -p $pid -o p.folded --stats stats
	jq -e '.warnings | any(.kind == "sleepers_left_out")' stats || break
done
expect_chain p.folded ';wait_for_right;' "${START}main;wait_for_right;"
expect_chain p.folded ';wait_for_left;' '^stuck;[^;[]+;[^;]+;rival;wait_for_left;'
expect 'One wait for each thread' "$(folded_count p.folded '^stuck') == 4"
