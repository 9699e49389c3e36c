#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A stock program's mistakes show on every transport, by every way in, and on one CPU or two.
# Stages: wires wires-core
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

# show COUNT STATUS COMMAND...: each of the first COUNT mistakes shows in 80 tries of 100.
show()
{
	exits "$2" timeout 300 "${@:3}" | tee "$scratch/counts"
	equal "$(head -n "$1" "$scratch/counts" | awk '$2 >= 80' | wc -l)" "$1"
}

# shows_every_way TRANSPORT ARGUMENT...
shows_every_way()
{
	local cpus

	for cpus in 0,1 0; do
		way=(taskset -c "$cpus")
		check "$1, CPUs $cpus" show 6 0 "${way[@]}" careless "${@:2}"
		check "$1, CPUs $cpus, with the preload" show 6 0 "${way[@]}" rnicpi bypass careless "${@:2}"
		check "$1, CPUs $cpus, sanitized" show 8 3 "${way[@]}" rnicpi sanitize careless "${@:2}"
	done
}

# The last mistake needs the sanitizer's adapter, which another program has meanwhile.
is_kind_to_others()
{
	helper sanitized rnicpi sanitize ibv_rc_pingpong -d sim0 -p 18600
	eventually listens 18600
	show 6 0 rnicpi bypass careless sim0
	equal "$(awk 'NR == 8 { print $2 }' "$scratch/counts")" 0
}

shows_every_way InfiniBand sim0
check "the sanitizer does not affect other programs" is_kind_to_others
modprobe dummy
ip link add careless0 up type dummy
ip address add 198.51.100.1/24 dev careless0
rnicpi dev add careless roce netdev careless0
shows_every_way RoCE careless
rnicpi dev del careless
eventually has_no_device careless
rnicpi dev add careless iwarp netdev careless0
shows_every_way iWARP careless 198.51.100.1
rnicpi dev del careless
ip link delete careless0
finish
