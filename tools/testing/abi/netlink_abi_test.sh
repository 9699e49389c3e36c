#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The kernel's netlink policies are as they were recorded. The rest is in host/abi_test.sh.

# shellcheck source=tools/testing/selftests/lib/tap.sh
. "$(dirname "$0")/../selftests/lib/tap.sh"
# shellcheck source=tools/testing/abi/lib.sh
. "$(dirname "$0")/../abi/lib.sh"

types_are_as_recorded()
{
	netlink_facts | matches netlink.facts
}

check "each attribute has its recorded type" types_are_as_recorded
finish
