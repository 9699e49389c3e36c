#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The runner's arithmetic: nothing but a clean pass may count as one.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

# ends_with PASSED FAILED COMMAND...
ends_with()
{
	capture $(($2 > 0)) "${@:3}"
	equal "$(tail -n 1 "$scratch/out")" "$1 passed, $2 failed"
}

# program PASSED FAILED SCRIPT
program()
{
	printf '#!/bin/bash\n# Stages: host\n# Needs: host\n%s\n' "$3" >"$scratch/sample_test.sh"
	chmod +x "$scratch/sample_test.sh"
	ends_with "$1" "$2" "$top/tools/testing/run" --tests "$scratch" --stages host \
		--timeout "${seconds:-60}"
}

hangs()
{
	seconds=1 program 0 1 'echo 1..1; sleep 60'
}

# stage PASSED FAILED LINE...
stage()
{
	printf '%s\n' '== stage 6.12' '== start' '== run a' 1..2 "${@:3}" >"$scratch/log"
	ends_with "$1" "$2" awk -f "$top/tools/testing/lib/count.awk" "$scratch/log"
}

again=('== start' '== run a' 1..2 'ok 1' 'ok 2' '== status 0' '== stage ended with 0')

check "passes" program 2 0 'echo 1..2; echo ok 1; echo ok 2'
check "a failure counts once" program 1 1 'echo 1..2; echo ok 1; echo not ok 2; exit 1'
check "a skipped test fails" program 0 1 'echo 1..1; echo "ok 1 # SKIP"'
check "a skipped program fails" program 0 1 'echo "1..0 # SKIP"'
check "an unmet plan fails" program 1 1 'echo 1..2; echo ok 1'
check "a missing plan fails" program 1 1 'echo ok 1'
check "a crash in mid-line fails" program 1 1 'echo 1..1; echo ok 1; printf x; kill -KILL $$'
check "a hang fails" hangs
check "a kernel fault fails" stage 2 1 'ok 1' 'ok 2' '== status 0' '== stage ended with 125'
check "a guest's time-out fails" stage 1 1 'ok 1' '== stage ended with 124'
check "a restart counts no pass twice" stage 2 0 'ok 1' "${again[@]}"
check "a restart hides no failure" stage 2 1 'not ok 1' "${again[@]}"
finish
