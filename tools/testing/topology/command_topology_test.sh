#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi fabric and rnicpi trace, with the kernel. The parser has its tests on the host.
# Stages: core debug
# Needs: guest subnet

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

SAMPLE=tools/testing/topology/dump.topo

keep_fabric

# The sample is written as a dump is, so every description, GUID, LID and rate must come back.
dumps_what_it_loaded()
{
	equal "$(rnicpi fabric load $SAMPLE)" 'loaded 2 switches, 2 adapters and 5 cables'
	rnicpi fabric dump >"$scratch/dump"
	diff -I '^#' $SAMPLE "$scratch/dump"
	rnicpi fabric load - <"$scratch/dump"
	equal "$(rnicpi fabric dump)" "$(<"$scratch/dump")"
}

refusals_change_nothing()
{
	local before

	before=$("${AS_NOBODY[@]}" rnicpi fabric dump)
	exits 1 rnicpi fabric load - <<<$'Ca 1 "a"\n[1] "b"' 2>"$scratch/err"
	equal "$(<"$scratch/err")" '(standard input):2: the peer "b" is not defined'
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi fabric load - <<<'Ca 1 "a"'
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi fabric set lmc 2
	equal "$(rnicpi fabric dump)" "$before"
}

# In a ring of five, the short way to hca1 passes switch1.
traces_round_a_pulled_cable()
{
	rnicpi fabric generate ring 5 --link 8xDDR | rnicpi fabric load -
	"${AS_NOBODY[@]}" rnicpi trace sim0 hca1 --sl 3 --json | holds '.delivered and
		[.hops[] | "\(.node):\(.port)"] == ["hca0:1", "switch0:1", "switch1:1", "switch2:3"] and
		all(.hops[]; [.vl, .width, .speed, .mtu] == [3, 8, "DDR", 4096])'
	rnicpi link set switch1:1 down
	[[ $(rnicpi trace sim0 sim1) =~ switch0:2\ -\>\ switch4:1.*delivered\ to\ hca1$ ]]
	fails_with 1 '^dropped at switch0: .' rnicpi trace sim0 lid:999
}

draws_faults_and_traffic()
{
	local picture

	rnicpi perf write_bw --size 100K -n 1
	picture=$(rnicpi fabric draw)
	[[ $picture =~ n6\ --\ n7\ [^\;]*down[^\;]*dashed ]]
	[[ $picture =~ n5\ --\ n9\ [^\;]*10[0-9.]+\ kB[^\;]*penwidth ]]
	[[ ! $picture =~ n5\ --\ n6\ [^\;]*(kB|down) ]]
}

check "a dump gives back what was loaded" dumps_what_it_loaded
check "a refused or unprivileged change leaves the fabric" refusals_change_nothing
check "trace follows the tables" traces_round_a_pulled_cable
check "draw shows a pulled cable and traffic" draws_faults_and_traffic
finish
