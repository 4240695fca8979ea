#!/usr/bin/env bash
# usage: manual-page.sh BIN_FOLDER PAGE
# Prints the manual page of a program or subcommand, such as unspool-record, made from its --help.
set -euo pipefail

page=$2
case $page in
unspool-record | unspool-convert | unspool-report | unspool-top | unspool-list | unspool-doctor)
	command=("$1/unspool" "${page#unspool-}")
	;;
*) command=("$1/$page") ;;
esac

declare -A purposes=(
	[unspool]="Linux profiler for programs that have no frame pointers"
	[unspool-capture]="copy perf events and stack dumps from the kernel into a stream"
	[unspool-unwind]="order a perf stream and turn its stack dumps into call chains"
	[unspool-symbolize]="name the frames of an unwound stream"
	[unspool-mux]="write a symbolized stream in one or more formats"
)
purpose=${purposes[$page]:-$("$1/unspool" --help | sed -n "s/^  ${page#unspool-}  *//p")}

echo ".TH ${page^^} 1 \"\" \"$("$1/unspool" --version)\""
echo ".nh"
echo ".ad l"
echo ".SH NAME"
echo "$page \\- $purpose"
"${command[@]}" --help | sed -e 's/\\/\\e/g' | awk '
	function print_roff(text) {
		gsub(/-/, "\\-", text)
		print "\\&" text
	}
	NR == 1 { print ".SH SYNOPSIS"; print_roff(substr($0, 8)); print ".SH DESCRIPTION"; next }
	/^$/ { next }
	/^[A-Z][a-z ]*:$/ { section = toupper(substr($0, 1, length($0) - 1)); print ".SH " section; next }
	section == "EXAMPLES" { print ".PP"; print_roff(substr($0, 3)); next }
	section == "" || /^       / { sub(/^ +/, ""); print_roff($0); next }
	{
		sub(/^ +/, "")
		gap = index($0, "  ")
		print ".TP"
		printf ".B "
		print_roff(gap ? substr($0, 1, gap - 1) : $0)
		if (gap) { $0 = substr($0, gap); sub(/^ +/, ""); print_roff($0) }
	}'
cat "$(dirname "$0")/manual-ending.roff"
