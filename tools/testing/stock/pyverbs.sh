# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # way is lib.sh's
# For running rdma-core's own Python suite.

here=tools/testing/stock
work=$(mktemp -d)

# Less the tests of other vendors' extensions.
unpack()
{
	cp -r /usr/share/doc/rdma-core/tests "$work"
	rm "$work"/tests/test_{mlx5,efa,cuda}*
	gunzip "$work"/tests/*.gz
	echo 32 >/proc/sys/vm/nr_hugepages
}

# run_suite NAME OPTION...
run_suite()
{
	"${way[@]}" $here/pyverbs_outcomes.py "$work" "${@:2}" >"$work/$1"
}

# named NAME OUTCOME
named()
{
	awk -v outcome="$2" '$2 == outcome { print $1 }' "$work/$1"
}
