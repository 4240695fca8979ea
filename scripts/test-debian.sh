#!/usr/bin/env bash
# usage: test-debian.sh FOLDER SUITE...
# Runs `make demo` and `make test` as a new user would: in a minimal Debian that has only make added, so that a
# package missing from scripts/packages shows. Each root is made in FOLDER/SUITE by debootstrap, unless it is
# there from an earlier run. The checkout is copied in as it stands, without what git ignores. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

make_root() {
	local root=$1 suite=$2
	rm -rf --one-file-system "$root.partial"
	mkdir -p "$root.partial/etc/dpkg/dpkg.cfg.d"
	echo force-unsafe-io >"$root.partial/etc/dpkg/dpkg.cfg.d/no-fsync"
	unshare --mount debootstrap --variant=minbase --include=make "$suite" "$root.partial" \
		"$(scripts/debian-mirror.sh)" >"$root.log" 2>&1 || { tail "$root.log"; return 1; }
	mv "$root.partial" "$root"
}

copy_checkout() {
	rm -rf "$1"
	mkdir "$1"
	git ls-files -z --cached --others --exclude-standard |
		tar -c --null --files-from - --ignore-failed-read | tar -x -C "$1"
}

# The mounts are made in a namespace of their own, so they end with the command. chroot would not do, since the
# kernel refuses user namespaces inside one, and some tests need those.
run_inside() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	unshare --mount env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin WERROR="${WERROR-}" bash -ec '
		mount --bind "$1" "$1"
		cd "$1"
		for folder in proc sys dev; do mount --rbind "/$folder" "$folder"; done
		pivot_root . mnt
		umount --lazy /mnt
		cd /usr/src/unspool
		eval "$2"' - "$@"
}

if ((EUID != 0 || $# < 2)); then
	echo "usage, as root: $0 FOLDER SUITE..." >&2
	exit 2
fi
folder=$(realpath -m "$1")
shift
for suite; do
	echo "== Debian $suite"
	root=$folder/$suite
	[[ -d $root ]] || make_root "$root" "$suite"
	copy_checkout "$root/usr/src/unspool"
	run_inside "$root" 'make demo; make test'
done
