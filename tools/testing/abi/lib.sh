#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables are for the scripts that source this one
# What programs depend on, as the records in this directory hold it.

RECORDS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
BUILT=$RECORDS/../../../build/guest
LIBRARIES=(librnicpi.so.1 librnicpi-verbs.so libsdp.so)
export LC_ALL=C PATH=$PATH:/usr/sbin

# shellcheck disable=SC2120 # a test gives it changed headers
uapi_facts()
{
	"$RECORDS/uapi_facts.py" "${1:-$RECORDS/../../../include/uapi/rnicpi}"
}

# Of rnicpi_soft's symbols, only those that the manual names are a promise. The others serve
# its macros and inline functions, as the tracepoints' symbols do. RMPP serves our own modules.
promised()
{
	awk 'NR == FNR { named[$0]; next }
		$2 != "exports" || ($1 == "rnicpi_soft" ? $3 in named : $3 ~ /^rnicpi_/ && $3 !~ /_rmpp_/)' \
		<(grep -rhoE 'rnicpi_soft_\w+' "$RECORDS/../../../Documentation") -
}

# Each module's parameters, and the symbols that it exports.
module_facts()
{
	local path name

	find "$BUILT" -maxdepth 1 -name '*.ko' -lname '*/drivers/*' | while read -r path; do
		name=$(basename "$path" .ko)
		objcopy -O binary -j .modinfo "$path" /dev/stdout | tr '\0' '\n' |
			sed -n "s/^parmtype=/$name parameter /p; s/^parm=\([^:]*\):.*/$name parameter \1/p"
		nm "$path" | sed -n "s/.* __ksymtab_/$name exports /p"
	done | promised | sort
}

# Each command's options.
command_facts()
{
	local command

	for command in $("$BUILT/bin/rnicpi" --help | sed -nE 's/^  ([a-z]+) .*/\1/p'); do
		echo "rnicpi $command"
		"$BUILT/bin/rnicpi" "$command" --help | tr -cs 'a-zA-Z-' '\n' |
			sed -nE "s/^--?[a-zA-Z].*/rnicpi $command &/p"
	done | sort -u
}

# In a guest: the type that the kernel demands of each netlink attribute.
netlink_facts()
{
	local family

	for family in rnicpi rnicpi_sim; do
		genl ctrl policy name $family |
			sed -nE "s/.*policy\[([0-9]+)\]:attr\[([0-9]+)\]: type=([A-Z_0-9]+).*/$family \2 \3/p"
	done | sort -u
}

# The type in which the drivers write each netlink attribute, for no policy covers replies.
reply_facts()
{
	local writer='\b(nla_put|sim_put|nla_nest_start|start_record|nla_reserve)\w*'

	grep -rhoE "$writer\([^,]+, RNICPI_\w+" "$RECORDS/../../../drivers" |
		sed -E 's/^(\w+)\(.*, (\w+)$/\2 \1/; s/ \w+_put_/ /; s/ \w*start\w*/ nest/; s/ nla_.*/ binary/' |
		sort -u
}

# keeps RECORD: every fact there is among those on standard input.
keeps()
{
	local recorded lost

	recorded=$(grep -v '^#' "$RECORDS/$1") || return
	lost=$(comm -23 <(echo "$recorded") -) || return
	[[ -z $lost ]] || { printf 'This breaks %s, which has:\n%s\n' "$1" "$lost" && false; }
}

# matches RECORD: and there is no new one, which would go unguarded.
matches()
{
	local facts

	facts=$(cat)
	keeps "$1" <<<"$facts" || return
	diff <(grep -v '^#' "$RECORDS/$1") - <<<"$facts" || { echo 'Run: make record-abi' && false; }
}

# describe_library FILE: the preloads' types are libibverbs' and the C library's, so not ours to keep.
describe_library()
{
	local copy

	copy=$(mktemp)
	if [[ $1 == */librnicpi.so* ]]; then cp "$1" "$copy"; else strip -g -o "$copy" "$1"; fi
	abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --drop-undefined-syms \
		--type-id-style hash --exported-interfaces-only "$copy"
	rm "$copy"
}

# library_keeps FILE [OPTION]...
library_keeps()
{
	local now status=0

	now=$(mktemp)
	describe_library "$1" >"$now"
	abidiff "${@:2}" "$RECORDS/${1##*/}.abi" "$now" || status=$?
	rm "$now"
	return $status
}
