#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The kernel's netlink policies are as they were recorded. The rest is in abi_test.sh.
# Stages: core debug
# Needs: guest subnet

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tools/testing/abi/lib.sh
. "$(dirname "$0")/lib.sh"

types_are_as_recorded()
{
	netlink_facts | matches netlink.facts
}

check "each attribute has its recorded type" types_are_as_recorded
finish
