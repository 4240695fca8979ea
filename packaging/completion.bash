# Bash completion for unspool and its stages. Options are read from --help, so they are never out of date.

_unspool() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' word
	local command=("${COMP_WORDS[0]}")
	COMPREPLY=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word != -- ]] || return 0 # The rest is the profiled command.
	done
	[[ ${command[0]##*/} != unspool || $COMP_CWORD == 1 ]] || command+=("${COMP_WORDS[1]}")

	# Bash splits --option=value into three words.
	[[ $current != = ]] || current=
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	case $previous in
	-e) words='cycles instructions cache-misses branch-misses cpu-clock task-clock page-faults context-switches' ;;
	-f | --format) words='unspool folded perf script perfetto pprof html' ;;
	--call-graph) words='dwarf fp none' ;;
	--stack-copy) words='auto bpf dump' ;;
	-k | --clockid) words='monotonic monotonic_raw boottime realtime tai' ;;
	--*) words=$("${command[@]}" --help 2>/dev/null | sed -n "s/^ .* $previous \([a-z]*|[a-z|]*\).*/\1/p" | tr '|' ' ') ;;
	esac
	if [[ ${command[0]##*/} == unspool && $COMP_CWORD == 1 ]]; then
		words="$("${command[@]}" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p') --help --version"
	elif [[ $current == -* ]]; then
		words=$("${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _unspool unspool unspool-capture unspool-unwind unspool-symbolize unspool-mux unspool-report
