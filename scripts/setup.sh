#!/usr/bin/env bash
# usage: setup.sh [--check] GROUP...
# Installs the packages of scripts/packages/GROUP.txt that are missing, and never removes one. With --check it
# only names them. Headers are looked for with CC and CPPFLAGS.
set -euo pipefail

check_only=false
if [[ ${1-} == --check ]]; then
	check_only=true
	shift
fi

# usage: is_present PACKAGE [SIGN...]. Any one sign is enough; without any, dpkg is asked.
is_present() {
	local package=$1 sign
	shift
	if (($# == 0)); then
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]]
		return
	fi
	for sign; do
		case $sign in
		/*) [[ -e $sign ]] ;;
		# The shell reads these two as it does in make's recipes, quotes included.
		*.h) sh -c "${CC:-cc} ${CPPFLAGS-} -E -include $sign -x c /dev/null" >/dev/null 2>&1 ;;
		*) command -v "$sign" >/dev/null ;;
		esac && return
	done
	return 1
}

missing=()
for group; do
	while read -r -a words; do
		[[ ${words[0]-#} != \#* ]] || continue
		[[ ${BPF-}/$group/${words[0]} != 0/build/@(clang|libbpf-dev) ]] || continue
		[[ ${words[0]} != *@GCC@* ]] || words[0]=${words[0]/@GCC@/$(gcc -dumpversion)}
		is_present "${words[@]}" || missing+=("${words[0]}")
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

install=(apt-get install -qq -y --no-install-recommends "${missing[@]}")
displaced=$("${install[@]}" --simulate | awk '$1 == "Remv" { printf " %s", $2 }')
if [[ $displaced ]]; then
	echo "Nothing was installed, because apt would remove these packages to make room:$displaced" >&2
	echo "To keep them, see \"Packages that conflict\" in docs/building.md." >&2
	echo "To let them go, run: ${as_root[*]:+sudo }apt-get install --no-install-recommends ${missing[*]}" >&2
	exit 1
fi
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}" --no-remove
