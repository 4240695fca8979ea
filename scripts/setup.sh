#!/usr/bin/env bash
# usage: setup.sh [--check] GROUP...
# Installs the packages of scripts/packages/GROUP.txt that are missing. With --check it only names them.
set -euo pipefail

check_only=false
if [[ ${1-} == --check ]]; then
	check_only=true
	shift
fi

is_present() {
	local package=$1 sign=$2
	case $sign in
	'') [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ;;
	/*) [[ -e $sign ]] ;;
	*.h) ${CC:-cc} -E -include "$sign" -x c /dev/null >/dev/null 2>&1 ;;
	*) command -v "$sign" >/dev/null ;;
	esac
}

missing=()
for group; do
	while read -r package sign; do
		[[ -z $package || $package == \#* ]] || is_present "$package" "$sign" || missing+=("$package")
	done <"$(dirname "$0")/packages/$group.txt"
done
((${#missing[@]})) || exit 0

if $check_only || ! command -v apt-get >/dev/null; then
	echo "Missing packages, by their Debian names: ${missing[*]}" >&2
	echo "On Debian or Ubuntu, 'make demo' and 'make test' install them." >&2
	exit 1
fi

as_root=()
if ((EUID != 0)); then
	if ! command -v sudo >/dev/null; then
		echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
		exit 1
	fi
	as_root=(sudo)
fi
echo "Installing missing packages${as_root[*]:+ through sudo}: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
