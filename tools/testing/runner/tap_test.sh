#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The library of the shell tests fails where it should.
# Stages: host
# Needs: host
# shellcheck disable=SC2016 # for the sample's shell

# The verdicts here do not go through the library, which could not judge itself.
library=$(dirname "$0")/../lib/tap.sh
count=0 failures=0
echo 'TAP version 13'

# gives 'RESULT... STATUS' NAME SCRIPT
gives()
{
	local output status=0 results

	output=$(bash -c ". '$library'"$'\n'"$3"$'\nfinish' 2>&1) || status=$?
	results=$(sed -nE 's/^ok .*/pass/p; s/^not ok .*/fail/p' <<<"$output" | tr '\n' ' ')$status
	if [[ $results != "$1" ]]; then
		failures=$((failures + 1))
		printf '# %s\nnot ' "${output//$'\n'/$'\n'# }"
	fi
	echo "ok $((++count)) $2"
}

# A true command follows, so that the function's own status tells nothing.
catches()
{
	gives 'fail 1' "catches: $1" "f() { $1; true; }; check f f"
}

allows()
{
	gives 'pass 0' "allows: $1" "f() { $1; true; }; check f f"
}

catches 'false'
catches 'false | cat'
catches 'exits 1 true | tee "$scratch/said"'
catches 'x=$(false; echo x)'
catches 'local x=$(false)'
catches 'equal "$(false)" ""'
catches 'equal "$(false | cat)" "" 2>/dev/null'
catches 'equal "$(<"$scratch/missing")" ""'
catches '[[ ! $(false) =~ x ]]'
catches 'for x in $(false); do :; done'
catches 'diff <(false) /dev/null'
catches 'g() { false; }; g & wait'
catches 'trap false EXIT'
catches 'equal a b'
catches 'exits 1 no-such-command'
catches 'fails_with 1 x echo x'
catches 'fails_with 1 x sh -c "echo x; exit 2"'
catches 'fails_with 1 x sh -c "echo y; exit 1"'
catches 'refused 1 x sh -c "echo rnicpi: x >&2; exit 2"'
catches 'refused 1 x sh -c "echo rnicpi: y >&2; exit 1"'
catches 'refused 1 x sh -c "echo other: x >&2; exit 1"'
catches 'refused 1 x sh -c "echo rnicpi: x >&2; echo result; exit 1"'
catches 'lacks x <<<x'
catches 'lacks x "$scratch/missing"'
catches 'lacks -E "(" <<<x'
catches 'false | lacks x'

allows 'exits 3 sh -c "exit 3"'
allows 'fails_with 2 "^x$" sh -c "echo y; echo x >&2; exit 2"'
allows 'g() { echo x; false; }; fails_with 1 x g'
allows 'refused 1 x sh -c "echo rnicpi: x >&2; exit 1"'
allows 'echo y | lacks x'
allows 'x=$(false) || true; if [[ $(false) ]]; then false; fi'
allows 'sleep 60 & kill $!; exits 143 wait $!'

gives 'fail pass 1' 'a failure does not spread to the next check' 'check a false; check b true'
gives 'fail pass 1' 'a command that fails between checks is a failure' 'false | cat; check a true'
gives 1 'a script with no check fails' ''

echo "1..$count"
((failures == 0))
