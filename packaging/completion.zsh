#compdef unspool unspool-capture unspool-unwind unspool-symbolize unspool-mux unspool-report
# Options and their descriptions are read from --help, so they are never out of date.

local -a command specs match mbegin mend
local line value action
command=($words[1])

if [[ $service == unspool ]]; then
	if ((CURRENT == 2)); then
		specs=(${(f)"$($command --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\)  */\1:/p')"})
		_describe command specs
		return
	fi
	command+=($words[2])
	shift words
	((CURRENT--))
fi

# A description may start or go on in the next line.
for line in ${(f)"$($command --help 2>/dev/null | sed -z 's/\n \{30\}\([^ ]\)/  \1/g')"}; do
	[[ $line =~ '^  (-[^-]|  ),? *(--[a-z-]+)?( [^ ]+)?  +(.*)$' ]] || continue
	value=${match[3]# }
	case $value in
	FILE | OLD) action=_files ;;
	DIR) action='_files -/' ;;
	PIDS | TIDS) action=_pids ;;
	FORMAT) action='(unspool folded perf script perfetto pprof html)' ;;
	EVENT) action='(cycles instructions cache-misses branch-misses cpu-clock task-clock page-faults context-switches)' ;;
	MODE) action='(dwarf fp none)' ;;
	*\|*) action="(${value//\|/ })" ;;
	*) action=' ' ;;
	esac
	specs+=(\*${^${(M)match[1,2]:#-*}}"[${${match[4]//[\[\]:]/}//  / }]${value:+:$value:$action}")
done

if [[ $command[-1] == *(record|capture) ]]; then
	_arguments -S $specs '*::command:_normal'
else
	_arguments $specs '*:file:_files'
fi
