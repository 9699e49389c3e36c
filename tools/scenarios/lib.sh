#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the scenarios. Each shows a problem and then its remedy, and stops at the first surprise.
set -eEuo pipefail
shopt -s inherit_errexit

[[ ${RNICPI_KERNEL-} ]] || { echo "this replaces the fabric; run it as: tools/vm/run $0" >&2 && exit 2; }
# shellcheck source=tools/scenarios/fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/fabric.sh"

scratch=$(mktemp -d)
first_fabric=$(rnicpi fabric dump)

tidy()
{
	local status=$?

	# shellcheck disable=SC2046 # a list
	kill -KILL $(jobs -p) 2>/dev/null || true
	wait 2>/dev/null
	remove_hosts
	rnicpi fabric load - <<<"$first_fabric" >/dev/null
	echo Y >/sys/module/rnicpi/parameters/permissive_lids
	echo N >/sys/module/rnicpi/parameters/ask_own_sa
	[[ ! -e $scratch/surprise ]] || status=1
	rm -r "$scratch"
	if ((status)); then echo 'FAILED'; else echo $'\nThe problem happened, and the remedy worked.'; fi
	exit "$status"
}
trap tidy EXIT
# The file tells of a failure in a subshell whose status bash drops.
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: unexpected: $BASH_COMMAND" >&2; : >"$scratch/surprise"' ERR

problem()
{
	printf '\nPROBLEM: %s\n' "$*"
}

remedy()
{
	printf '\nREMEDY: %s\n' "$*"
}

# step COMMAND...: shows it and its output, which is then in $output.
step()
{
	local status=0

	echo "  \$ $*"
	output=$("$@" 2>&1) || status=$?
	[[ -z $output ]] || echo "    ${output//$'\n'/$'\n'    }"
	return $status
}

# succeeds REGEX COMMAND...
succeeds()
{
	step "${@:2}"
	[[ $output =~ $1 ]]
}

# breaks REGEX COMMAND...: it ends with status 1, for that reason.
breaks()
{
	local status=0

	step "${@:2}" || status=$?
	[[ $status == 1 && $output =~ $1 ]]
}

# await COMMAND...
await()
{
	local deadline=$((SECONDS + 60))

	until "$@" &>/dev/null; do
		((SECONDS < deadline)) || return 1
		sleep 0.2
	done
}

# inside HOST COMMAND...
inside()
{
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# answers HOST ADDRESS
answers()
{
	inside "$1" ping -nq -c 1 -W 1 "$2" | grep 'packet loss'
}

# greeter [HOST] [ADDRESS]: starts a listener for one connection.
greeter()
{
	local there=(nsenter "--net=/run/netns/$1")

	[[ $1 ]] || there=()
	"${there[@]}" rnicpi-hello listen "${@:2}" >/dev/null &
	await sh -c "${there[*]} rnicpi show | grep 'LISTENING.*7471'"
}
