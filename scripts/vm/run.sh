#!/usr/bin/env bash
# Runs the checks of tests/vm/checks in the QEMU guests that they name, booting each guest once.
# The words of GUESTS pick guests, and those of CHECKS pick checks by name or path; empty, each picks all.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."

mkdir -p "$VM_CACHE" build/vm
VM_CACHE=$(realpath "$VM_CACHE")
source scripts/vm/fetch.sh
source scripts/vm/guest.sh

misuse() {
	echo "$*" >&2
	exit 2
}

first_words() {
	awk '/^[^#]/ { print $1 }' "$@"
}

require_guest() {
	grep -qxF -e "$1" < <(first_words tests/vm/guests.txt) ||
		misuse "There is no guest '$1'. The guests are: $(first_words tests/vm/guests.txt | xargs)"
}

declare -A checks_of # By guest, separated by spaces.
choose_checks() {
	local check guest guests
	for guest in $GUESTS; do require_guest "$guest"; done
	for check in ${CHECKS:-tests/vm/checks/*.sh}; do
		[[ $check == */* ]] || check=tests/vm/checks/$check.sh
		[[ -f $check ]] || misuse "There is no check $check."
		guests=$(header_of "$check" guests)
		[[ $guests ]] || misuse "$check needs a line '# guests: NAME...'."
		for guest in $guests; do
			require_guest "$guest"
			[[ $GUESTS && " $GUESTS " != *" $guest "* ]] || checks_of[$guest]+=" $check"
		done
	done
	[[ ${checks_of[*]-} ]] || misuse "None of those checks runs on those guests."
}

prepare_architecture() {
	local arch=$1 packages
	mapfile -t packages < <(first_words scripts/packages/build.txt | grep -e '-dev$'
		first_words tests/vm/programs.txt)
	fetch_sysroot "$arch" "${packages[@]}"
	if is_native "$arch"; then
		"$MAKE" all BUILD=build SANITIZE=
	else
		# The flags that were given for the host may name its folders and its linker.
		"$MAKE" all BUILD="$(build_folder_for "$arch")" SANITIZE= CC="$(compiler_for "$arch")" \
			CFLAGS=-O2 CPPFLAGS= LDFLAGS=
	fi
}

fetch_and_run_guest() {
	local guest=$1 checks
	read -r -a checks <<<"${checks_of[$guest]}"
	fetch_kernel "${guest%%-*}" "$(awk -v name="$guest" '$1 == name { print $2 }' tests/vm/guests.txt)"
	run_guest "$guest" "${checks[@]}"
}

# usage: for_each FUNCTION WORD...
# Calls it for each word, as many at a time as there are CPUs, and fails if any call does.
for_each() {
	local function=$1 word successes
	shift
	successes=$(mktemp)
	for word; do
		while (($(jobs -pr | wc -l) >= $(nproc))); do sleep 0.2; done
		# bash may forget the status of a job that ended long before it is waited for.
		{ "$function" "$word"; echo >>"$successes"; } &
	done
	wait
	(($(wc -l <"$successes"; rm "$successes") == $#))
}

choose_checks
mapfile -t guests < <(printf '%s\n' "${!checks_of[@]}" | sort -r)
mapfile -t architectures < <(printf '%s\n' "${guests[@]%%-*}" | uniq)
for_each prepare_architecture "${architectures[@]}"
for_each fetch_and_run_guest "${guests[@]}"
