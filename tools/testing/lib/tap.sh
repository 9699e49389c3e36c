# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# TAP for tests written in bash:
#
#	. "$(dirname "$0")/../lib/tap.sh"
#	lists_sim0() { rnicpi show | grep sim0; }
#	check "show lists sim0" lists_sim0
#	finish
#
# Documentation/internals/testing.md says what is an assertion, and what is not.

set -o pipefail
shopt -s inherit_errexit

tap_count=0
tap_failures=0
tap_finished=0
echo 'TAP version 13'

# report STATUS NAME
report()
{
	tap_count=$((tap_count + 1))
	if (($1)); then
		tap_failures=$((tap_failures + 1))
		printf 'not '
	fi
	echo "ok $tap_count $2"
}

# strictly COMMAND...: in a subshell, where each command is an assertion. Sets $verdict to 0 or 1.
# Never call it as a condition, which would switch "set -e" off inside.
strictly()
{
	local tap_failed=${scratch:?}.failed

	# Bash drops the status of $(...) in an argument, of <(...) and of a job, but runs the trap there.
	(
		set -eE
		trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >>"$tap_failed"' ERR
		"$@"
	)
	verdict=$(($? != 0))
	if [[ -s $tap_failed ]]; then
		verdict=1
		cat "$tap_failed" >&2
		rm "$tap_failed"
	fi
}

# check NAME COMMAND...: passes if COMMAND does, strictly. $scratch is an empty directory.
# Output is shown on failure.
check()
{
	local scratch verdict

	scratch=$(mktemp -d)
	strictly "${@:2}" >"$scratch.log" 2>&1 </dev/null
	((!verdict)) || awk '{ print "# " $0 }' "$scratch.log"
	report "$verdict" "$1"
	rm -rf "$scratch" "$scratch.log"
}

# equal ACTUAL EXPECTED
equal()
{
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2
	return 1
}

# exits STATUS COMMAND...: for "wait", and where the status is all that there is to see.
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

# refused STATUS REGEX COMMAND...: the same for a program of ours, which must also name itself,
# and print no result. The message stays in $scratch/err.
refused()
{
	local status=0

	"${@:3}" >"$scratch/out" 2>"$scratch/err" || status=$?
	echo "it said: $(<"$scratch/err")"
	equal "status $status" "status $1" || return
	equal "$(<"$scratch/out")" '' || return
	[[ $(<"$scratch/err") =~ ^rnicpi.*($2) ]] && return
	echo "expected a message that matches: $2" >&2
	return 1
}

# lacks GREP_ARGUMENT...: grep can read its input, and finds nothing.
lacks()
{
	exits 1 grep "$@"
}

# finish: the script's last line. A script that never gets here has no plan,
# which the runner counts as a failure.
finish()
{
	tap_finished=1
	echo "1..$tap_count"
	((tap_count && !tap_failures))
}

# A command that fails outside any check is a failed test too.
tap_stray_failure()
{
	((tap_finished)) || report 1 "between checks, at line $1"
}
trap 'tap_stray_failure "$LINENO: $BASH_COMMAND"' ERR
