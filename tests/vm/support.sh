# shellcheck shell=bash
# What every check can use. A check fails at the first command that does.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]-}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR

# Matches the frames of a main thread up to main.
# shellcheck disable=SC2034
START='^[^;]+;_start;[^;]+;[^;]+;'

fail() {
	echo "$*" >&2
	exit 1
}

# usage: as_user [SETPRIV_OPTION...] COMMAND...
as_user() {
	setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}

# usage: expect WHAT CONDITION, the latter in awk's arithmetic. The figures go to the log either way.
expect() {
	echo "$1: $2"
	awk "BEGIN { exit !($2) }" || fail "That does not hold."
}

# usage: expect_contains FILE PATTERN
expect_contains() {
	grep -qE -e "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(head -c 4000 "$1")"
}

# usage: folded_lines FILE PATTERN [!]. Prints the folded lines whose stack matches, or with ! the others.
folded_lines() {
	PATTERN=$2 awk '{ stack = $0; sub(/ [0-9]+$/, "", stack) } stack '"${3-}"'~ ENVIRON["PATTERN"]' "$1"
}

# usage: folded_count FILE PATTERN. Adds up the counts of the folded stacks that match.
folded_count() {
	folded_lines "$@" | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# usage: expect_chain FILE AMONG CHAIN [PERCENT]
# Some folded stacks match AMONG, and all of those, or that share of them, match CHAIN.
expect_chain() {
	local all exact
	folded_lines "$1" "$2" >.among
	all=$(folded_count .among .)
	exact=$(folded_count .among "$3")
	echo "$1: $exact of $all stacks with '$2' are '$3'"
	((all > 0)) || fail "$(head -n 30 "$1")"
	((exact * 100 >= all * ${4-100})) || fail "$(folded_lines .among "$3" ! | sed 30q)"
}
