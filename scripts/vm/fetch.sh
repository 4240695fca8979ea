# shellcheck shell=bash
# Fetches Debian's kernels and packages into VM_CACHE. apt runs with a state of its own for each architecture
# and suite, so it needs no root and the host's set-up stays as it is. Several checkouts may share one cache.

# usage: private_apt PROGRAM ARCH SUITE ARGUMENT...
private_apt() {
	local program=$1 arch=$2 state=$VM_CACHE/apt-$2-$3
	shift 3
	"$program" -qq -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
		-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/empty" \
		-o Dir::Etc::Preferences="$state/status" -o Dir::Etc::PreferencesParts="$state/empty" \
		-o APT::Architecture="$arch" -o APT::Architectures="$arch" -o Acquire::Languages=none \
		-o APT::Sandbox::User="$(id -un)" -c "$state/apt.conf" "$@"
}

update_lists() {
	local arch=$1 suite=$2 state=$VM_CACHE/apt-$1-$2 mirror
	mirror=$(scripts/debian-mirror.sh)
	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	touch "$state/status"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
		>"$state/sources.list"
	# The host's hooks would act on the host's own files.
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$state/apt.conf"
	private_apt apt-get "$arch" "$suite" update --error-on=any
}

kernel_path() {
	echo "$VM_CACHE/vmlinuz-$1-$2"
}

# usage: fetch_kernel ARCH SUITE
fetch_kernel() (
	local arch=$1 suite=$2 kernel package
	kernel=$(kernel_path "$arch" "$suite")
	exec 9>"$VM_CACHE/lock-$arch-$suite"
	flock 9
	[[ ! -e $kernel ]] || return 0
	echo "Fetching $suite's kernel for $arch"
	update_lists "$arch" "$suite"
	package=$(private_apt apt-cache "$arch" "$suite" show "linux-image-$arch" |
		awk '$1 == "Depends:" { print $2 }')
	cd "$VM_CACHE" || return
	private_apt apt-get "$arch" "$suite" download "$package"
	# The kernel comes first in the archive, so tar stops long before the modules have been decompressed.
	tar -xO --wildcards --occurrence './boot/vmlinuz-*' >"$kernel.partial" \
		< <(dpkg-deb --fsys-tarfile "$package"_*.deb 2>/dev/null)
	rm "$package"_*.deb
	mv "$kernel.partial" "$kernel"
)

# The guests' programs and libraries come from the host's own suite, so that they suit its compilers.
host_suite() (
	# shellcheck source=/dev/null
	source /etc/os-release
	if [[ $ID == debian ]]; then
		echo "$VERSION_CODENAME"
	else
		cut -d / -f 1 /etc/debian_version
	fi
)

sysroot_path() {
	echo "$VM_CACHE/sysroot-$1-$(host_suite)"
}

# usage: fetch_sysroot ARCH PACKAGE...
# Unpacks the packages and their dependencies into one tree, to compile against and to take libraries from.
fetch_sysroot() (
	local arch=$1 suite sysroot archive link
	shift
	suite=$(host_suite)
	sysroot=$(sysroot_path "$arch")
	exec 9>"$VM_CACHE/lock-$arch-$suite"
	flock 9
	mkdir -p "$sysroot"/{unpacked,usr/{bin,sbin,lib,lib64}}
	touch "$sysroot/asked"
	grep -qvxFf "$sysroot/asked" < <(printf '%s\n' "$@") || return 0
	echo "Fetching $suite's packages for $arch"
	update_lists "$arch" "$suite"
	private_apt apt-get "$arch" "$suite" install -y --download-only --no-install-recommends "$@"
	ln -sf -t "$sysroot" usr/{bin,sbin,lib,lib64}
	for archive in "$VM_CACHE/apt-$arch-$suite"/archives/*.deb; do
		[[ ! -e $sysroot/unpacked/${archive##*/} ]] || continue
		dpkg-deb --fsys-tarfile "$archive" |
			tar -x -C "$sysroot" --keep-directory-symlink --exclude ./usr/share
		touch "$sysroot/unpacked/${archive##*/}"
	done
	find "$sysroot/usr" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$sysroot$(readlink "$link")" "$link"
	done
	printf '%s\n' "$@" >>"$sysroot/asked"
)
