#!/usr/bin/env bash
# usage: check-layers.sh FOLDER...
# Checks the rules of docs/architecture.md in these top-level folders: a program includes only its own folder and
# common/, a folder of common/ includes only lower layers, and no struct, union or enum tag is defined twice.
set -euo pipefail

# The lowest first. Folders joined by a comma are on one level, and may not include each other.
layers='base model perf,ipc system process,elf,jit stream pool profile cli'

grep -rHnE --include='*.[ch]' '^#include "|^[a-z ]*(struct|union|enum) \w+ \{' "$@" | awk -F: -v layers="$layers" '
	function fault(text) { print $1 ":" $2 ": " text; has_failed = 1 }
	BEGIN {
		for (level = split(layers, levels, " "); level; level--)
			for (i = split(levels[level], names, ","); i; i--)
				level_of[names[i]] = level
	}
	$3 !~ /^#/ {
		match($3, /[A-Za-z0-9_]+ \{/)
		tag = substr($3, RSTART, RLENGTH - 2)
		if (tag in defined)
			fault(tag " is also defined in " defined[tag])
		defined[tag] = $1
		next
	}
	{
		split($1, own, "/")
		split($3, quoted, "\"")
		split(quoted[2], other, "/")
		if (own[1] == "tests" || other[1] == "protos")
			next
		if (other[1] != own[1] && other[1] != "common")
			fault(own[1] "/ may not include " quoted[2])
		else if (own[1] == "common" && !(own[2] in level_of))
			fault("common/" own[2] "/ has no place among the layers")
		else if (own[1] == "common" && other[2] != own[2] && !(level_of[other[2]] < level_of[own[2]]))
			fault("common/" own[2] "/ may not include " quoted[2] ", which is not in a lower layer")
	}
	END { exit has_failed }'
