#!/usr/bin/env bash
# usage: deb.sh FOLDER VERSION
# Packs the tree installed in FOLDER/debian/unspool, and leaves the package beside FOLDER.
set -euo pipefail
umask 022

cd "$1"
version=$2
root=debian/unspool
architecture=$(dpkg --print-architecture)

strip --strip-debug "$root"/usr/bin/*
gzip -9n "$root"/usr/share/man/man1/*
mkdir -p "$root/DEBIAN"
touch debian/control # dpkg-shlibdeps wants to be in a source package.
libraries=$(dpkg-shlibdeps -O "$root"/usr/bin/*)

cat >"$root/DEBIAN/control" <<END
Package: unspool
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-unspool maintainers}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}
Suggests: curl
Section: devel
Priority: optional
Description: Linux profiler for programs that have no frame pointers
 unspool unwinds and names stacks while the program runs, and writes flame
 graphs, pprof profiles, Perfetto traces and perf.data files.
END
dpkg-deb --root-owner-group --build "$root" "../unspool_${version}_$architecture.deb"
