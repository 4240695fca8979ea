#!/bin/sh
# usage: push-to-pyroscope.sh FILE
# Sends a pprof file to Grafana Pyroscope's ingest API. Meant for unspool's --on-rotate, so it passes over
# the files of other formats. Settings come from the environment:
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
retries=${PYROSCOPE_RETRIES:-5}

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

delay=1
while :; do
	reply=$(curl "$@" --url "${url%/}/ingest?$query" <"$file" 2>&1) || :
	case $(printf '%s\n' "$reply" | tail -n 1) in
	2??) exit 0 ;;
	000 | 408 | 429 | 5??) [ "$retries" -gt 0 ] || break ;; # 000 means that no answer came.
	*) break ;;
	esac
	sleep "$delay"
	delay=$((delay * 2))
	retries=$((retries - 1))
done
printf 'push-to-pyroscope: cannot push %s: %s\n' "$file" "$(printf %s "$reply" | tr -s '\n' ' ')" >&2
exit 1
