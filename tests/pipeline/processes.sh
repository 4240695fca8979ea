# shellcheck shell=bash
# Finds and waits for the processes of a run that a test has started.
set -e

# await COMMAND...: repeats it until it succeeds. The test's own time limit bounds the wait.
await() {
	until "$@" >/dev/null 2>&1; do sleep 0.02; done
}

# stage DRIVER NAME: the pid of capture, unwind, symbolize or mux.
stage() {
	pgrep -P "$1" -f "^unspool-$2"
}

# workers DRIVER NAME: the pids of a stage's workers.
workers() {
	pgrep -P "$(stage "$1" "$2")" '^unspool-[us]w-'
}

sleeps_of() {
	awk '/^voluntary_ctxt_switches/ { print $2 }' "/proc/$1/status"
}

# await_passes DRIVER: waits until capture, which sleeps between its passes over the rings, has made a few.
await_passes() {
	local capture goal
	capture=$(stage "$1" capture)
	goal=$(($(sleeps_of "$capture") + 5))
	until (($(sleeps_of "$capture") >= goal)); do sleep 0.02; done
}

# has_taken_sigterm PID: none is pending, with which the next would merge.
has_taken_sigterm() {
	! grep -qs '^ShdPnd:.*[4-7c-f]...$' "/proc/$1/status"
}

descendants() {
	local child
	for child in $(pgrep -P "$1"); do
		echo "$child"
		descendants "$child"
	done
}

# all_gone PID...: each has ended, though it may not have been reaped.
all_gone() {
	local pid
	for pid; do
		[[ $(ps -o state= -p "$pid") != [^Z]* ]] || return 1
	done
}

# status_of PID: waits for a background job and prints its exit status to the file "status".
status_of() {
	local status=0
	wait "$1" || status=$?
	echo "$status" >status
}
