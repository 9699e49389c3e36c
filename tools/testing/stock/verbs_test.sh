#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our own libibverbs programs, and the preload's list of symbols.
# Stages: interop interop-quick bridge debug-bridge newest-rdma-core
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

# passes PROGRAM
passes()
{
	"${way[@]}" "$RNICPI_BUILD/tests/$1" | tee "$scratch/tap"
	grep -E '^# Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0' "$scratch/tap"
}

# exports LIBRARY: its public functions.
exports()
{
	nm -D --defined-only "$1" | awk '$2 == "T" && !/PRIVATE/ { sub(/@.*/, "", $3); print $3 }'
}

# A call that went on to libibverbs with one of our objects would crash there.
covers_every_symbol()
{
	local library

	library=$(ldd "$RNICPI_BUILD/tests/verbs" | awk '/libibverbs/ { print $3 }')
	exports "$library" >"$scratch/theirs"
	grep -x ibv_query_ece "$scratch/theirs"
	{
		exports "$RNICPI_BUILD/lib/librnicpi-verbs.so"
		cat tools/testing/stock/harmless_symbols
	} >"$scratch/covered"
	lacks -vxFf "$scratch/covered" "$scratch/theirs"
}

runs_any_command()
{
	exits 3 rnicpi bypass sh -c 'exit 3'
	equal "$(rnicpi bypass echo --help 'a  b')" '--help a  b'
	[[ $(LD_PRELOAD=libm.so.6 rnicpi bypass printenv LD_PRELOAD) == 'libm.so.6 /'*-verbs.so ]]
	refused 127 'cannot run absent' rnicpi bypass absent
	refused 126 'cannot run /' rnicpi bypass /
	refused 2 'expected a command' rnicpi bypass
}

with_rxe()
{
	trap remove_rxe EXIT
	add_rxe
	"$@"
}

both_ways "verbs, errors, events and limits" passes verbs
both_ways "long lists, extended calls, windows and look-ups" passes lawful
check "a program that writes into its rings" passes rings
way=(rnicpi bypass)
check "the preload's extensions and refusals, beside rxe" with_rxe passes extensions
check "the preload covers all that libibverbs exports" covers_every_symbol
check "rnicpi bypass" runs_any_command
finish
