#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables are for the scripts that source this one
# For tests between two hosts: near on sim0, and far on sim1.

# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "${BASH_SOURCE[0]}")/stock.sh"

NEAR=192.0.2.1 FAR=192.0.2.2 NEAR6=2001:db8::1 FAR6=2001:db8::2

# on HOST COMMAND...: far quicker than "ip netns exec", which mounts sysfs again.
on()
{
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# helper_on HOST NAME COMMAND...: $helper is the command itself, and not a shell around it.
helper_on()
{
	helper "$2" nsenter "--net=/run/netns/$1" "${@:3}"
}

# add_hosts [SETTING]...
add_hosts()
{
	rnicpi host add near sim0 $NEAR/24 $NEAR6/64 "$@"
	rnicpi host add far sim1 $FAR/24 $FAR6/64 "$@"
}

# carrier_is 0|1 HOST [INTERFACE]
carrier_is()
{
	local pattern=(NO-CARRIER 'LOWER_UP.*state UP')

	[[ $(ip -n "$2" link show "${3:-ib0}") =~ ${pattern[$1]} ]]
}

# statistic HOST NAME: of ib0, from ethtool.
statistic()
{
	[[ $(on "$1" ethtool -S ib0) =~ \ $2:\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# pings HOST ADDRESS [OPTION]...: ping checks the data, and says so only in its output.
pings()
{
	local report

	report=$(on "$1" ping -n -c 1 -W 2 -p c3a5 "${@:3}" "$2") &&
		[[ ! $report =~ wrong\ data|DUP ]]
}

# gets_no_reply HOST ADDRESS [OPTION]...
gets_no_reply()
{
	fails_with 1 ' 0 received' on "$1" ping -n -c 1 -W 2 "${@:3}" "$2"
}

# has_socket HOST tcp|udp PORT
has_socket()
{
	[[ $(on "$1" ss -Hln "--$2" "sport = $3") ]]
}

# sends_by_tcp FROM TO ADDRESS: a file of $TCP_BYTES arrives whole.
TCP_BYTES=$((2 << 20))
sends_by_tcp()
{
	local address=$3

	[[ $address != *:* ]] || address=[$address]
	head -c $TCP_BYTES "$RNICPI_KERNEL_IMAGE" >"$scratch/sent"
	helper_on "$2" socat socat -u -b 131072 TCP6-LISTEN:5001,reuseaddr "CREATE:$scratch/arrived"
	eventually has_socket "$2" tcp 5001
	carries $TCP_BYTES on "$1" timeout 120 socat -u -b 131072 "$scratch/sent" "TCP:$address:5001"
	wait "$helper"
	cmp "$scratch/sent" "$scratch/arrived"
}

# hears_group HOST GROUP: starts a listener, whose output is $scratch/heard.
hears_group()
{
	local join=UDP4-RECV:5002,ip-add-membership=$2:ib0

	[[ $2 != *:* ]] || join="UDP6-RECV:5002,ipv6-join-group=[$2]:ib0"
	helper_on "$1" heard socat -u "$join" STDOUT
}

# tell_group HOST GROUP
tell_group()
{
	local to=UDP4-SENDTO:$2:5002

	[[ $2 != *:* ]] || to="UDP6-SENDTO:[$2]:5002"
	on "$1" socat -u STDIN "$to,so-bindtodevice=ib0" <<<"for $2"
}

is_heard()
{
	tell_group "$@"
	[[ $(<"$scratch/heard") == *"for $2"* ]]
}

# multicasts FROM TO GROUP
multicasts()
{
	hears_group "$2" "$3"
	eventually is_heard "$1" "$3"
	kill "$helper"
	wait "$helper" || true
}

# linux_listens: Linux's RDMA CM has a listener. It lists those of every namespace.
linux_listens()
{
	[[ $(rdma resource show cm_id) =~ LISTEN ]]
}

# we_listen HOST
we_listen()
{
	[[ $(on "$1" rnicpi show) =~ LISTENING,\ [^g] ]]
}

# hello_works FROM TO ADDRESS [LISTENER'S ADDRESS]: our CM on both sides.
hello_works()
{
	helper_on "$2" hello rnicpi-hello listen "${@:4}"
	eventually we_listen "$2"
	on "$1" rnicpi-hello connect "$3" | grep 'received: Hello yourself!'
	wait "$helper"
	grep 'received: Hello over RDMA!' "$scratch/hello"
}

# serve_and_call SERVER... -- CLIENT...: stock programs on far and near, which both succeed.
serve_and_call()
{
	local server=()

	while [[ $1 != -- ]]; do
		server+=("$1")
		shift
	done
	helper server ip netns exec far "${way[@]}" "${server[@]}"
	eventually linux_listens
	timeout 200 ip netns exec near "${way[@]}" "${@:2}" 2>&1 | tee "$scratch/client"
}

server_succeeds()
{
	wait "$helper" || { cat "$scratch/server" && false; }
}

# rpings ADDRESS [DEV]: the device whose counters must move, if it is not sim0.
rpings()
{
	moves "${2:-sim0}" 200000 serve_and_call rping -s -a "$1" -C 20 -S 5000 -- \
		rping -c -a "$1" -C 20 -S 5000 -V
	server_succeeds
}

# case_passes PROGRAM CASE: of a program that plays both hosts.
case_passes()
{
	"${way[@]}" "$RNICPI_BUILD/tests/$1" -t "$2" | tee "$scratch/tap"
	grep '^# Totals: pass:1 fail:0 xfail:0 xpass:0 skip:0 error:0' "$scratch/tap"
}

# add_linux_host: far, on Linux's own IPoIB.
add_linux_host()
{
	modprobe ib_ipoib
	ip netns add far
	ip link set ib1 netns far name ib0
	ip -n far -batch - <<-END
	address add $FAR/24 dev ib0
	address add $FAR6/64 dev ib0 nodad
	link set ib0 up
	END
	eventually carrier_is 1 far
}
