#!/usr/bin/env bash
# Prints the address of the Debian archive that this machine installs from, or DEBIAN_MIRROR if that is set.
set -euo pipefail

# shellcheck source=/dev/null
source /etc/os-release
mirror=${DEBIAN_MIRROR-}
if [[ -z $mirror && $ID == debian ]]; then
	# shellcheck disable=SC2016 # apt expands it.
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		"Release: $VERSION_CODENAME" 'Component: main' | sed -n 1p)
fi
if [[ -z $mirror ]]; then
	echo "apt names no Debian archive here. Set DEBIAN_MIRROR to the address of one." >&2
	exit 1
fi
echo "$mirror"
