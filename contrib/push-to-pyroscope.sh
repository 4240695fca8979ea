#!/bin/sh
# usage: push-to-pyroscope.sh FILE
# Sends a pprof file to Grafana Pyroscope's ingest API, in the parts that split-for-pyroscope.py makes of it.
# That script must be in the same folder. Meant for unspool's --on-rotate, so it passes over the files of
# other formats. Settings come from the environment:
#   PYROSCOPE_URL      the server, such as http://localhost:4040 (required)
#   PYROSCOPE_APP      name and labels (default: unspool{host=HOSTNAME})
#   PYROSCOPE_SECONDS  the time that one file covers (default: 60)
#   PYROSCOPE_TENANT   sent as X-Scope-OrgID
#   PYROSCOPE_NETRC    a netrc file with the user and password, which keeps them out of ps
#   PYROSCOPE_RETRIES  further tries after a failure that may pass (default: 5, over about 30 seconds)
set -eu

file=${1:?usage: push-to-pyroscope.sh FILE}
url=${PYROSCOPE_URL:?set it to the address of the server}
default_app="unspool{host=$(uname -n)}"

case $file in
*.pb.gz) ;;
*) exit 0 ;;
esac

percent_encode() {
	printf %s "$1" | od -An -v -tx1 | tr -d '\n' | tr ' ' %
}

# A file is finished when its period ends.
until=$(date -r "$file" +%s)
from=$((until - ${PYROSCOPE_SECONDS:-60}))
query="name=$(percent_encode "${PYROSCOPE_APP:-$default_app}")&from=$from&until=$until&format=pprof&spyName=unspool"

set -- --silent --show-error --connect-timeout 10 --max-time 60 --write-out '\n%{http_code}' \
	--header 'Content-Type: application/octet-stream' --data-binary @-
[ -z "${PYROSCOPE_TENANT:-}" ] || set -- "$@" --header "X-Scope-OrgID: $PYROSCOPE_TENANT"
[ -z "${PYROSCOPE_NETRC:-}" ] || set -- "$@" --netrc-file "$PYROSCOPE_NETRC"

# Posts $part with these options of curl, and leaves the last answer in $reply.
push() {
	retries=${PYROSCOPE_RETRIES:-5} delay=1
	while :; do
		reply=$(curl "$@" --url "${url%/}/ingest?$query" <"$part" 2>&1) || :
		case $(printf '%s\n' "$reply" | tail -n 1):$reply in
		2??:*) return 0 ;;
		000:* | 408:* | 429:* | 5??:*) ;; # 000 means that no answer came.
		422:*resource_exhausted*) ;;      # So older servers report their rate limit.
		*) return 1 ;;
		esac
		[ "$retries" -gt 0 ] || return 1
		sleep "$delay"
		delay=$((delay * 2))
		retries=$((retries - 1))
	done
}

parts=$(mktemp -d)
trap 'rm -rf "$parts"' EXIT
trap 'exit 1' HUP INT TERM
"$(dirname "$(readlink -f "$0")")/split-for-pyroscope.py" "$file" "$parts"

pause=0
for part in "$parts"/*; do
	[ -e "$part" ] || break # The file has no samples.
	sleep "$pause"
	pause=0.3 # A part has about 1 MiB, and the server takes 4 MiB a second.
	push "$@" && continue
	printf 'push-to-pyroscope: cannot push %s: %s\n' "$file" "$(printf %s "$reply" | tr -s '\n' ' ')" >&2
	exit 1
done
