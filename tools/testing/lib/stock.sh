#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables are for the scripts that source this one
# For tests of software that we did not write.

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "${BASH_SOURCE[0]}")/command.sh"

ulimit -l unlimited
# What a program is run under: nothing, or the preload.
way=()

# both_ways NAME COMMAND...
both_ways()
{
	way=()
	check "$1" "${@:2}"
	way=(rnicpi bypass)
	check "$1, with the preload" "${@:2}"
	way=()
}

# hw_counter DEV NAME
hw_counter()
{
	local value

	read -r value <"/sys/class/infiniband/$1/ports/1/hw_counters/$2"
	echo "$value"
}

# has_carried BYTES: in all, between sim0 and sim1.
has_carried()
{
	(($(hw_counter sim0 rx_bytes) + $(hw_counter sim1 rx_bytes) >= $1))
}

# carries BYTES COMMAND...: at least so much data passes from sim0 to sim1, or back.
# A sender may exit while its socket still holds some.
carries()
{
	local before=$(($(hw_counter sim0 rx_bytes) + $(hw_counter sim1 rx_bytes)))

	"${@:2}"
	eventually has_carried $((before + $1))
}

# moves DEV BYTES COMMAND...: the device sends and receives at least so much data.
moves()
{
	local before=$(($(hw_counter "$1" rx_bytes) + $(hw_counter "$1" tx_bytes)))

	"${@:3}"
	(($(hw_counter "$1" rx_bytes) + $(hw_counter "$1" tx_bytes) - before >= $2))
}

# listens PORT: by TCP. Reading the table is far quicker than starting ss.
listens()
{
	local port

	printf -v port %04X "$1"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :$port\ 0+:0000\ 0A ]]
}

end_helpers()
{
	local pids

	pids=$(jobs -p)
	# shellcheck disable=SC2086 # a list
	[[ -z $pids ]] || kill -KILL $pids 2>/dev/null || true
	wait
	! declare -F restore >/dev/null || restore
}

# helper NAME COMMAND...: runs until the check ends, with its output in $scratch/NAME. Sets $helper.
helper()
{
	trap end_helpers EXIT
	"${@:2}" >"$scratch/$1" 2>&1 &
	helper=$!
}

# server_and_client PROGRAM OPTION...: on sim1 and sim0. They meet by TCP, as they would anywhere.
server_and_client()
{
	local port=$((10000 + RANDOM % 20000))

	helper server "${way[@]}" "$@" -d sim1 -p $port
	eventually listens $port || return
	timeout 300 "${way[@]}" "$@" -d sim0 -p $port 127.0.0.1 2>&1 | tee "$scratch/client" || return
	wait "$helper" || { cat "$scratch/server" && false; }
}

# pingpongs TYPE COUNT SIZE OPTION...: ibv_TYPE_pingpong, which checks its data.
pingpongs()
{
	carries $((2 * $2 * $3)) server_and_client "ibv_$1_pingpong" -n "$2" -s "$3" -c "${@:4}"
	lacks 'invalid data' "$scratch/server"
}

# load_shape WORD...
load_shape()
{
	rnicpi fabric generate "$@" | rnicpi fabric load -
}

# lid DEV
lid()
{
	local value

	read -r value <"/sys/class/infiniband/$1/ports/1/lid"
	echo $((value))
}

# start_opensm NAME DEV OPTION...: sets $helper.
start_opensm()
{
	local guid

	read -r guid <"/sys/class/infiniband/$2/ports/1/gids/0"
	guid=${guid:20}
	mkdir -p "$scratch/$1.d"
	helper "$1" env OSM_CACHE_DIR="$scratch/$1.d" OSM_TMP_DIR="$scratch/$1.d" \
		opensm -g "0x${guid//:/}" -f "$scratch/$1.log" -d 2 -t 2000 "${@:3}"
}

# logs NAME TEXT: waits until OpenSM has said it.
logs()
{
	local deadline=$((SECONDS + 600))

	until grep -sq "$2" "$scratch/$1.log"; do
		if ((SECONDS > deadline)); then
			tail "$scratch/$1" "$scratch/$1.log"
			return 1
		fi
		sleep 0.5
	done
}

# manage OPTION...: OpenSM runs on sim0, and has brought the subnet up with no error.
# shellcheck disable=SC2120 # Its arguments are optional.
manage()
{
	start_opensm opensm sim0 "$@"
	logs opensm 'SUBNET UP'
	lacks ERR "$scratch/opensm.log"
}

add_rxe()
{
	modprobe -a dummy rdma_rxe
	ip link add for_rxe mtu 9000 up type dummy
	ip address add 198.51.100.1/24 dev for_rxe
	rdma link add rxe0 type rxe netdev for_rxe
}

remove_rxe()
{
	rdma link delete rxe0
	ip link delete for_rxe
}

NVMET=/sys/kernel/config/nvmet

# export_a_disk ADDRESS: /dev/ram0, by NVMe over Fabrics, as "disk".
export_a_disk()
{
	modprobe brd rd_nr=1 rd_size=16384
	modprobe -a nvmet-rdma nvme-rdma
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	mkdir -p $NVMET/subsystems/disk/namespaces/1 $NVMET/ports/1
	echo 1 >$NVMET/subsystems/disk/attr_allow_any_host
	echo /dev/ram0 >$NVMET/subsystems/disk/namespaces/1/device_path
	echo 1 >$NVMET/subsystems/disk/namespaces/1/enable
	echo rdma >$NVMET/ports/1/addr_trtype
	echo ipv4 >$NVMET/ports/1/addr_adrfam
	echo "$1" >$NVMET/ports/1/addr_traddr
	echo 4420 >$NVMET/ports/1/addr_trsvcid
	ln -s $NVMET/subsystems/disk $NVMET/ports/1/subsystems/
}

withdraw_the_disk()
{
	rm $NVMET/ports/1/subsystems/disk
	rmdir $NVMET/ports/1 $NVMET/subsystems/disk{/namespaces/1,}
}

# ucx_pair TRANSPORTS OPTION...: ucx_perftest, from sim0 to sim1.
ucx_pair()
{
	local port=$((10000 + RANDOM % 20000))

	export UCX_TLS=$1
	UCX_NET_DEVICES=sim1:1 helper server "${way[@]}" ucx_perftest -p $port
	eventually listens $port
	UCX_NET_DEVICES=sim0:1 timeout 300 "${way[@]}" ucx_perftest -p $port 127.0.0.1 -w 2 "${@:2}"
	wait "$helper"
}

# Open MPI over UCX, with two ranks on each device.
# shellcheck disable=SC2016 # for each rank's shell
runs_four_ranks()
{
	timeout 600 "${way[@]}" mpirun --allow-run-as-root -np 4 --oversubscribe --mca btl self \
		--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		--mca mpi_yield_when_idle 1 -x UCX_TLS=rc_verbs,ud_verbs,self \
		sh -c 'UCX_NET_DEVICES=sim$((OMPI_COMM_WORLD_RANK % 2)):1 exec "$@"' rank \
		"$RNICPI_BUILD/tests/collectives" 2>&1 | tee "$scratch/server"
	grep -x 'all 4 ranks agree' "$scratch/server"
}

delete_hosts()
{
	local path

	[[ ! -e /run/rnicpi/cluster ]] || rnicpi cluster down
	for path in /run/netns/*; do
		[[ ! -e $path ]] || rnicpi host del "${path##*/}"
	done
}

# use_mode shared|exclusive: Linux refuses until the last namespace has ended.
use_mode()
{
	local -A shown=([shared]=Y [exclusive]=N)

	[[ $(</sys/module/ib_core/parameters/netns_mode) == "${shown[$1]}" ]] ||
		eventually rdma system set netns "$1" 2>/dev/null
}

# A script that failed may have left some.
delete_hosts
# Most tests watch every device from outside, as on a machine where rnicpi is only installed.
# One that sets AS_THE_GUEST_BOOTS has exclusive devices and the default interfaces.
if [[ ${AS_THE_GUEST_BOOTS-} ]]; then
	use_mode exclusive
	[[ -e /run/rnicpi/default-interfaces ]] || rnicpi ipoib defaults on
elif [[ -e /sys/module/ib_core ]]; then
	[[ ! -e /run/rnicpi/default-interfaces ]] || { rnicpi ipoib defaults off && rmmod rnicpi_ipoib; }
	use_mode shared
fi
