# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For use after tap.sh.

# run_case FILE: runs the case of a test module that has this file in debugfs.
# Not through check, whose processes would take ten times as long as the cases.
run_case()
{
	local result='' name=${1##*/}

	read -r result <"$1"
	if [[ $result == pass ]]; then
		report 0 "${name//_/ }"
	else
		echo "# $result"
		report 1 "${name//_/ }"
	fi
}
