#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What released programs and files depend on is as it was recorded.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"
# shellcheck source=tools/testing/abi/lib.sh
. "$top/tools/testing/abi/lib.sh"


# is_as_recorded KIND
is_as_recorded()
{
	"${1%s}_facts" | matches "$1.facts"
}

# notices FILE SED_SCRIPT FACT: that change to a header loses the fact.
notices()
{
	cp -r "$top/include/uapi/rnicpi" "$scratch"
	sed -i -E "$2" "$scratch/rnicpi/$1"
	uapi_facts "$scratch/rnicpi" >"$scratch/facts"
	fails_with 1 "$3" keeps uapi.facts <"$scratch/facts"
}

lets_a_command_grow()
{
	cp -r "$top/include/uapi/rnicpi" "$scratch"
	sed -i '/^struct rnicpi_cmd_reg_mr {/,/^}/ s/^}/uint64_t more;\n}/' "$scratch/rnicpi/abi.h"
	uapi_facts "$scratch/rnicpi" | tee "$scratch/facts" | keeps uapi.facts
	grep rnicpi_cmd_reg_mr.more "$scratch/facts"
}

# library_notices FILE SED_SCRIPT STATUS REGEX: abidiff gives 4 for a change, and 12 for a loss.
library_notices()
{
	cp -rL "$top/userlib" "$scratch"
	cd "$scratch/userlib"
	sed -i -E "$2" "$1"
	gcc -g -shared -fPIC -D_GNU_SOURCE -Iinclude -I"$top/include/uapi" -o librnicpi.so.1 librnicpi/*.c \
		-Wl,-soname,librnicpi.so.1,--version-script=librnicpi/librnicpi.map 2>/dev/null
	fails_with "$3" "$4" library_keeps "$PWD/librnicpi.so.1" --no-added-syms
}

opens_topology()
{
	"$BUILT/bin/rnicpi" fabric check "$1" | diff <(tail -n +2 "$1.expected") -
}

# Each line of the expected file that names a program and an address is asked again.
opens_rules()
{
	local program address

	sed -n 's/^? //p' "$1.expected" | while read -r program address; do
		echo "? $program $address"
		"$BUILT/bin/rnicpi" sdp --check "$1" "$program" "$address"
	done | diff <(tail -n +2 "$1.expected") -
}

kdir=$("$top/tools/vm/prepare" kernel "$kernel") && mkdir -p "$BUILT" &&
	flock "$BUILT/lock" make -s -j"$(nproc)" -C "$top" B=build/guest STRICT=1 RNICPI_TESTS=y \
		KDIR="$kdir" modules user || exit

check "ioctls, rings and constants" is_as_recorded uapi
check "the types of netlink's replies" is_as_recorded reply
check "modules' parameters and symbols" is_as_recorded modules
check "the command's options" is_as_recorded command
for library in "${LIBRARIES[@]}"; do
	check "$library" library_keeps "$BUILT/lib/$library"
done
check "a moved field of a command is noticed" notices abi.h \
	'/^struct rnicpi_cmd_reg_mr \{/,/^\}/ s/struct rnicpi_cmd \w+;/& uint64_t more;/' rnicpi_cmd_reg_mr
check "a longer ring entry is noticed" notices ring.h \
	'/^struct rnicpi_recv_wqe \{/,/^\}/ s/^\}/uint64_t more; }/' rnicpi_recv_wqe
check "a renumbered attribute is noticed" notices sim.h 's/^enum rnicpi_sim_attr \{/& MORE,/' RNICPI_SIM_ATTR
check "a command may grow" lets_a_command_grow
check "a lost call is noticed" library_notices librnicpi/librnicpi.map /rnicpi_hang_up/d \
	12 rnicpi_hang_up
check "a changed struct is noticed" library_notices include/rnicpi/cm.h \
	's/^struct rnicpi_listener \{/& int more;/' 4 rnicpi_listener
for file in "$RECORDS"/formats/*.topo; do
	check "${file##*/} opens whole" opens_topology "$file"
done
for file in "$RECORDS"/formats/*.conf; do
	check "${file##*/} opens whole" opens_rules "$file"
done
finish
