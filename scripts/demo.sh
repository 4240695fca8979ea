#!/usr/bin/env bash
# usage: demo.sh BUILD
# Profiles the bundled example and prints where its time went.
set -euo pipefail

PATH=$(realpath "$1/bin"):$PATH
mkdir -p "$1/demo"
examples=$(realpath "$(dirname "$0")/../examples")
cd "$1/demo"

build_example() {
	${CC:-cc} -O2 -g -fomit-frame-pointer "$examples/$1.c" -o "$1"
}

if unspool doctor >doctor.txt; then
	echo "Profiling examples/word_count.c, built without frame pointers:"
	build_example word_count
	unspool record -- ./word_count
else
	echo "Recording is not possible here:"
	head -n 3 doctor.txt | cut -c 27-
	echo "Falling back to examples/self_sample.c, which samples its own stack from a signal handler:"
	build_example self_sample
	./self_sample raw.stream
	unspool convert -i raw.stream -o profile.unspool -o profile.html
	rm raw.stream
fi

echo
echo "The lines that the most samples pass through (unspool report --by line --sort total):"
unspool report --by line --sort total --top 8
echo
echo "The flame graph is $PWD/profile.html"
