# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # way is lib.sh's
# For running rdma-core's own Python suite.

here=tools/testing/stock
work=$(mktemp -d)

root=

# unpack ROOT: another Debian's suite, or with '' this machine's; less other vendors' extensions.
unpack()
{
	root=$1
	rm -rf "${work:?}"/*
	cp -r "$root/usr/share/doc/rdma-core/tests" "$work"
	rm "$work"/tests/test_{mlx5,efa,cuda}*
	gunzip "$work"/tests/*.gz
	echo 32 >/proc/sys/vm/nr_hugepages
}

# run_suite NAME OPTION...
run_suite()
{
	local enter=()

	# shellcheck disable=SC2016 # for the inner shell
	[[ ! $root ]] || enter=(unshare --mount sh -c 'mount --bind "$0/usr" /usr && exec "$@"' "$root")
	"${way[@]}" "${enter[@]}" $here/pyverbs_outcomes.py "$work" "${@:2}" >"$work/$1"
}

# named NAME OUTCOME
named()
{
	awk -v outcome="$2" '$2 == outcome { print $1 }' "$work/$1"
}

# rxe needs the first namespace, and takes its port.
runs_on_rxe()
{
	trap 'remove_rxe; rmmod rdma_rxe' EXIT
	add_rxe
	run_suite rxe --dev rxe0 --gid 1
	(($(named rxe pass | wc -l) > 80))
}

# passed_all_of_rxes NAME [REGEX]: but for those that match, and for FLUSH and on-demand paging.
passed_all_of_rxes()
{
	named rxe pass | grep -Ev "^test_odp|_flush${2:+|$2}" | lacks -vxFf <(named "$1" pass)
}

# Needs lib/wires.sh.
passes_on_roce()
{
	fresh_hosts roce 9000
	way=(ip netns exec near "${way[@]}")
	moves near 100000 run_suite ours --dev near --gid "$(gid_index near "$NEAR")"
	passed_all_of_rxes ours
	equal "$(named ours fail)" ''
}
