#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The last commit, cloned and built here, and installed in a guest.
# Stages: host-slow
# Needs: host

# shellcheck source=tools/testing/install/lib.sh
. "$(dirname "$0")/lib.sh"

git clone -q "file://$top" clone
kdir=$(clone/tools/vm/prepare kernel 6.12)
make -s -j"$(nproc)" -C clone KDIR="$kdir" >&2
be_a_newcomer clone "$kdir"
