# shellcheck shell=bash
# Builds a guest's initramfs, boots it, and reads the results from its console.

GUEST_SECONDS=1200

triplet_of() {
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	esac
}

is_native() {
	[[ $1 == "$(dpkg --print-architecture)" ]]
}

compiler_for() {
	if is_native "$1"; then
		echo cc
	else
		echo "$(triplet_of "$1")-gcc --sysroot=$(sysroot_path "$1")"
	fi
}

build_folder_for() {
	if is_native "$1"; then echo build; else echo "build/vm/$1"; fi
}

# usage: header_of CHECK KEY. Prints what follows "# KEY:" on each such line.
header_of() {
	sed -n "s/^# $2: *//p" "$1"
}

# usage: add_libraries ARCH ROOT FILE...
# Copies what the files need, and what that needs, from the sysroot.
add_libraries() {
	local arch=$1 root=$2 folder name added=()
	shift 2
	folder=$(sysroot_path "$arch")/usr/lib/$(triplet_of "$arch")
	for name in $(readelf --dynamic "$@" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		[[ ! -e $root/usr/lib/$name ]] || continue
		cp -L "$folder/$name" "$root/usr/lib/"
		added+=("$root/usr/lib/$name")
	done
	((${#added[@]} == 0)) || add_libraries "$arch" "$root" "${added[@]}"
}

# usage: add_fixture ARCH ROOT NAME ARGUMENT...
add_fixture() {
	local compiler
	read -r -a compiler < <(compiler_for "$1")
	[[ -e $2/usr/bin/$3 ]] || "${compiler[@]}" -O2 -g -fomit-frame-pointer -pthread -I. -o "$2/usr/bin/$3" "${@:4}"
}

# usage: make_root ARCH ROOT CHECK...
make_root() {
	local arch=$1 root=$2 sysroot words name check
	shift 2
	sysroot=$(sysroot_path "$arch")
	rm -rf "$root"
	mkdir -p "$root"/{checks,dev,etc,proc,sys,tmp,usr/{bin,lib}}
	ln -s -t "$root" usr/bin usr/lib
	ln -s usr/lib "$root/lib64"
	cp tests/vm/init.sh "$root/init"
	cp tests/vm/support.sh "$root"
	cp "$@" "$root/checks"
	cp "$(build_folder_for "$arch")"/bin/unspool* "$root/usr/bin"
	while read -r -a words; do
		for name in "${words[@]:1}"; do
			cp -L "$sysroot/usr/bin/$name" "$root/usr/bin"
		done
	done < <(grep -v '^#' tests/vm/programs.txt)
	add_fixture "$arch" "$root" truth tests/fixtures/truth.c
	for check; do
		while read -r -a words; do
			add_fixture "$arch" "$root" "${words[@]}"
		done < <(header_of "$check" build)
		while read -r -a words; do
			cp -r --parents "${words[@]}" "$root"
		done < <(header_of "$check" copy)
	done
	add_libraries "$arch" "$root" "$root"/usr/bin/*
	chmod -R a+rX "$root"
}

# usage: boot ARCH KERNEL INITRAMFS OPTION...
boot() {
	local machine console
	case $1 in
	amd64) machine=(qemu-system-x86_64 -cpu max) console=ttyS0 ;;
	# QEMU's own algorithm for signing pointers is many times quicker than Arm's.
	arm64) machine=(qemu-system-aarch64 -M virt -cpu 'max,pauth-impdef=on') console=ttyAMA0 ;;
	esac
	# With a thread for each CPU, QEMU 7.2 can keep its old translation of code that is patched meanwhile. The kernel
	# switches its events on by such patches, so now and then one would never fire, or the guest would hang.
	timeout --foreground "$GUEST_SECONDS" "${machine[@]}" -accel tcg,thread=single -m 2G -nic none -display none \
		-monitor none -serial stdio -no-reboot -kernel "$2" -initrd "$3" \
		-append "console=$console quiet panic=-1" "${@:4}" </dev/null
}

# usage: run_guest NAME CHECK...
# Fails unless every check has said that it passed. The console is kept in build/vm/NAME.log.
run_guest() {
	local guest=$1 arch=${1%%-*} work=build/vm/$1 row check name status=0
	shift
	read -r -a row < <(awk -v name="$guest" '$1 == name' tests/vm/guests.txt)
	make_root "$arch" "$work" "$@"
	(cd "$work" && find . | cpio --quiet -o -H newc -R 0:0) >"$work.cpio"
	boot "$arch" "$(kernel_path "$arch" "${row[1]}")" "$work.cpio" "${row[@]:2}" 2>&1 |
		sed -u 's/\r$//' >"$work.log" || status=1
	rm -r "$work" "$work.cpio"

	for check; do
		name=$(basename "$check" .sh)
		if grep -qx "== passed $name" "$work.log"; then
			echo "ok      $guest $name"
		else
			echo "FAILED  $guest $name"
			sed -n "/^== running $name\$/,/^== failed $name\$/s/^/    /p" "$work.log"
			status=1
		fi
	done
	if ! grep -qx '== finished' "$work.log"; then
		echo "FAILED  $guest did not finish. The end of $work.log:"
		tail "$work.log"
		status=1
	fi
	return $status
}
