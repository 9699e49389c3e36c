#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# AddressSanitizer and valgrind, under both preloads, with no setting.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

# libibverbs keeps its devices by inner pointers, which are possible leaks.
VALGRIND=(valgrind --leak-check=full --errors-for-leak-kinds=definite --read-inline-info=no)

# says TEXT COMMAND...: that, and nothing else on either stream.
says()
{
	local said

	said=$("${@:2}" 2>&1) || { echo "$said" && false; }
	equal "$said" "$1"
}

# Not with --quiet, which would hide some warnings.
valgrind_is_content()
{
	says "$2" rnicpi "$1" "${VALGRIND[@]}" "--log-file=$scratch/log" "${@:3}"
	cat "$scratch/log"
	grep 'ERROR SUMMARY: 0 errors' "$scratch/log"
	lacks -iE 'warning|unhandled|unknown' "$scratch/log"
}

keeps_the_users_options()
{
	ASAN_OPTIONS=exitcode=7:symbolize=0 fails_with 7 heap-buffer-overflow \
		rnicpi bypass exchange-asan overrun
}

check 'ASan under bypass' says exchanged rnicpi bypass exchange-asan
check 'ASan under sdp' says 'sdp sdp' rnicpi sdp dial-asan
check 'ASan under sdp --static' says 'sdp sdp' rnicpi sdp --static dial-asan
check 'ASan under bypass, when a script replaces its options' \
	says exchanged rnicpi bypass env ASAN_OPTIONS=detect_leaks=0 exchange-asan
check 'ASan under sdp, likewise' says 'sdp sdp' rnicpi sdp env ASAN_OPTIONS=detect_leaks=0 dial-asan
check "ASan still finds faults, and keeps the user's options" keeps_the_users_options
check 'valgrind under bypass' valgrind_is_content bypass exchanged exchange
check 'valgrind under sdp' valgrind_is_content sdp 'sdp sdp' dial
unload rnicpi_sdp
finish
