#!/bin/bash
# Prints the bytes of an HTML page as a C initializer, with its linked styles and scripts put inside it.
set -euo pipefail

page=$1
folder=$(dirname "$page")

inline_files() {
	while IFS= read -r line; do
		if [[ $line =~ ^'<link rel="stylesheet" href="'(.*)'">'$ ]]; then
			echo '<style>'
			cat "$folder/${BASH_REMATCH[1]}"
			echo '</style>'
		elif [[ $line =~ ^'<script src="'(.*)'"></script>'$ ]]; then
			echo '<script>'
			cat "$folder/${BASH_REMATCH[1]}"
			echo '</script>'
		else
			printf '%s\n' "$line"
		fi
	done <"$page"
}

inline_files | od -An -v -tu1 | sed 's/[0-9]\+/&,/g'
