#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What the soak runs on:
#
#   near: sim0 --+-- a -- r1 -- b -- sim3     sim2 runs OpenSM
#   far:  sim1 --+
#         sim2 --+
#
# The hosts near and far have IPoIB, and a veth pair each for RoCE and iWARP.

# shellcheck source=tools/scenarios/fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scenarios/fabric.sh"

declare -A NETWORK=([ib]=192.0.2 [roce]=198.51.100 [iwarp]=203.0.113)
declare -A NUMBER=([near]=1 [far]=2) DEVICE=([near]=sim0 [far]=sim1)
MODES=(datagram connected)

on()
{
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# add_host HOST
add_host()
{
	rnicpi host add "$1" "${DEVICE[$1]}" "${NETWORK[ib]}.${NUMBER[$1]}/24" scope 2 \
		mode "${MODES[RANDOM % 2]}"
}

# add_device HOST roce|iwarp
add_device()
{
	on "$1" rnicpi dev add "$1_$2" "$2" netdev "$2"
}

# add_wire roce|iwarp
add_wire()
{
	local host

	ip -n near link add "$1" type veth peer "$1" netns far
	for host in near far; do
		ip -n $host -batch - <<-END
		address add ${NETWORK[$1]}.${NUMBER[$host]}/24 dev $1
		link set $1 up
		END
		add_device $host "$1"
	done
}

build_world()
{
	# The mishaps and OpenSM reach every device from the first namespace.
	rdma system set netns shared
	modprobe -a rnicpi_sdp rnicpi_ipoib sim_rnic
	build_fabric h0:a h1:a h2:a h3:b r1:a,b
	add_host near
	add_host far
	add_wire roce
	add_wire iwarp
}
