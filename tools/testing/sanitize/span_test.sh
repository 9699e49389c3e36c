#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The sanitizer's tree of ranges.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

agrees()
{
	cc -O1 -fsanitize=address,undefined -I"$top/userlib/sanitize" -o "$scratch/span" \
		"$top/tools/testing/sanitize/span.c" "$top/userlib/sanitize/span.c"
	timeout 60 "$scratch/span"
}

check "it finds just the ranges that a plain search does" agrees
finish
