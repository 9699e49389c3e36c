# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# TAP for tests written in bash:
#
#	. "$(dirname "$0")/lib/tap.sh"
#	lists_sim0() { rnicpi show | grep sim0; }
#	check "show lists sim0" lists_sim0
#	finish

tap_count=0
tap_failures=0
echo 'TAP version 13'

# check NAME COMMAND...: passes if COMMAND does. It runs in a subshell under
# "set -e", so each line of a function is an assertion (but "! COMMAND" never
# is: use fails). $scratch is an empty directory. Output is shown on failure.
check()
{
	local scratch status

	scratch=$(mktemp -d)
	# Not as a condition, which would switch "set -e" off inside.
	(
		set -eE
		trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
		"${@:2}"
	) >"$scratch.log" 2>&1 </dev/null
	status=$?
	tap_count=$((tap_count + 1))
	if ((status)); then
		tap_failures=$((tap_failures + 1))
		awk '{ print "# " $0 }' "$scratch.log"
		echo "not ok $tap_count $1"
	else
		echo "ok $tap_count $1"
	fi
	rm -rf "$scratch" "$scratch.log"
}

# equal ACTUAL EXPECTED
equal()
{
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2
	return 1
}

# exits STATUS COMMAND...
exits()
{
	local status=0

	"${@:2}" || status=$?
	equal "status $status" "status $1"
}

# fails_with STATUS REGEX COMMAND...: it ends with that status, and a line that it prints matches.
fails_with()
{
	local said status=0

	said=$("${@:3}" 2>&1) || status=$?
	printf '%s\n' "$said"
	equal "status $status" "status $1" || return
	grep -qE -- "$2" <<<"$said" && return
	echo "expected a message that matches: $2" >&2
	return 1
}

# lacks GREP_ARGUMENT...: grep can read its input, and finds nothing.
lacks()
{
	exits 1 grep "$@"
}

# fails COMMAND...
fails()
{
	"$@" || return 0
	echo "should have failed: $*" >&2
	return 1
}

# finish: the script's last line. A script that never gets here has no plan,
# which the runner counts as a failure.
finish()
{
	echo "1..$tap_count"
	((tap_failures == 0))
}
