# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Completion for rnicpi(1). Commands and options come from its own help.

_rnicpi_devices()
{
	"$1" show --json 2>/dev/null | grep -B1 '"provider"' | sed -nE 's/.*"name": *"([^"]*)".*/\1/p'
}

# _rnicpi_words PROGRAM COMMAND SUBCOMMAND POSITION
_rnicpi_words()
{
	case $4:$2:$3 in
	1:*) "$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p' ;;
	2:perf:*) echo {send,write,read,atomic}_{lat,bw} connect memcpy ;;
	2:cluster:*) echo up exec stop start down ;;
	3:cluster:exec | 3:cluster:st*) ls /run/rnicpi/hosts 2>/dev/null ;;
	2:host:*) echo add del ;;
	2:ipoib:*) echo add set del defaults show ;;
	3:ipoib:defaults) echo on off ;;
	2:fabric:*) echo load check dump draw generate show set ;;
	2:link:*) echo set ;;
	2:route:*) echo show add del set long-haul ;;
	2:dev:*) echo add del attach detach fail ;;
	3:fabric:generate) echo star fat-tree ring torus ;;
	*:fabric:set) echo timing time-scale lmc disjoint-paths sl2vl arb-{high,low} high-limit \
		hoq-life partition ;;
	4:dev:add) echo roce iwarp ;;
	5:dev:add) echo netdev ;;
	6:dev:add) ls /sys/class/net ;;
	3:link:set | 3:dev:de* | 3:dev:fail | 3:fabric:show | 4:host:add | 4:ipoib:add | 2:show:* | \
		2:capture:* | [23]:trace:*)
		_rnicpi_devices "$1"
		;;
	*:link:set) echo tx rx down up width speed mtu length clear seed delay opcode stall-vl loss \
		{corrupt,duplicate,reorder}{,-nth} drop-nth flap lanes {symbol,integrity}-errors recoveries ;;
	3:host:del) ls /run/netns 2>/dev/null ;;
	*:host:add | *:ipoib:add | *:ipoib:set) echo mode pkey scope qkey mtu ;;
	esac
}

_rnicpi()
{
	local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} words

	if [[ $command == @(bypass|sanitize|sdp) && $COMP_CWORD -gt 1 && ${COMP_WORDS[2]} != -* ]]; then
		_command_offset 2
		return
	fi
	if [[ $word != -* ]]; then
		words=$(_rnicpi_words "$1" "$command" "${COMP_WORDS[2]-}" "$COMP_CWORD")
	elif ((COMP_CWORD == 1)); then
		words='--help --version'
	else
		words="--help $("$1" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')"
	fi
	mapfile -t COMPREPLY < <(tr -s ' ' '\n' <<<"$words" | awk -v word="$word" \
		'$0 != "" && substr($0, 1, length(word)) == word && !seen[$0]++')
}

complete -o default -F _rnicpi rnicpi
