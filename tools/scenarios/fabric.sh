#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Small routed fabrics, for the scenarios and the tests.

# topology NODE:SWITCH[,SWITCH]... ...: a name that starts with h is an adapter, and one that
# starts with r a router. Each port goes to the switch that is named for it, and - to none.
# $cable is added to each port's line.
topology()
{
	local -A used=()
	local word node switches switch port

	for word; do
		node=${word%%:*}
		IFS=, read -ra switches <<<"${word#*:}"
		case $node in
		h*) echo "Ca ${#switches[@]} \"$node\"" ;;
		r*) echo "Rt ${#switches[@]} \"$node\"" ;;
		*) echo "Switch ${#switches[@]} \"$node\"" ;;
		esac
		port=0
		for switch in "${switches[@]}"; do
			port=$((port + 1))
			[[ $switch != - ]] || continue
			used[$switch]=$((${used[$switch]-0} + 1))
			echo "[$port] \"$switch\"[${used[$switch]}] # ${cable-}"
		done
	done
	printf 'Switch 8 "%s"\n' "${!used[@]}" | sort
}

remove_hosts()
{
	local path

	for path in /run/netns/*; do
		[[ ! -e $path ]] || rnicpi host del "${path##*/}"
	done
}

# build_fabric WORD...: as for topology. The adapters become sim0, sim1 and so on.
build_fabric()
{
	local word adapters=0

	remove_hosts
	topology "$@" | rnicpi fabric load - >/dev/null
	for word; do
		[[ $word != h* ]] || ((++adapters <= 2)) || rnicpi dev attach "${word%%:*}" >/dev/null
	done
}

# port_fact NODE:PORT KEY: of rnicpi fabric show, such as lid or counters.route_drops.
port_fact()
{
	rnicpi fabric show --json "${1%:*}" | jq -er ".ports[] | select(.port == ${1#*:}) | .$2"
}
