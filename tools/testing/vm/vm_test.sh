#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# tools/vm/run, as its callers see it. More is in vm_faults_test.sh.
# Stages: host
# Needs: host
# shellcheck disable=SC2016 # the guest expands these

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"
# shellcheck source=tools/vm/lib/log.sh
. "$top/tools/vm/lib/log.sh"

logs=$top/tools/testing/vm/logs

# All in one guest, as each boot takes seconds. One CPU rules out a retry,
# which would repeat the output.
passes_everything_through()
{
	local words=('two  words' "it's" '"$HOME" `id` \n' '' $'line\nbreak\n' '*' -n 'é')
	local script='printf "<%s>" "$PWD" "$@" >&2; cat - seen; echo new >seen; sleep 999 & exit 42'

	mkdir "$scratch/a dir, it's"
	cd "$scratch/a dir, it's" || return
	echo old >seen
	head -c 1M /dev/urandom >input
	capture 42 vm --cpus 1 --no-load sh -c "$script" sh "${words[@]}" <input
	cat input seen | cmp - "$scratch/out"
	equal "$(<"$scratch/err")" "$(printf '<%s>' "$(pwd -P)" "${words[@]}")"
	equal "$(<seen)" old
}

# One guest again: the user's programs, the limits, a core, too much memory, and the files after.
serves_a_failing_suite()
{
	local name

	mkdir -p "$scratch"/{venv,project}
	cd "$scratch/project" || return
	for name in python3 dial rnicpi; do
		printf '#!/bin/sh\necho own %s\n' $name >"../venv/$name"
		chmod +x "../venv/$name"
	done
	cat >suite <<-'END'
	python3
	dial
	rnicpi --version | cut -d ' ' -f 1
	type -P modprobe busybox cq_test | wc -l
	echo $(ulimit -l) $(ulimit -n)
	sh -c 'kill -ABRT $$'
	mkdir 'the reports'
	echo failed >'the reports/1'
	echo 1 >/proc/sys/vm/overcommit_memory
	exec dd if=/dev/zero of=/dev/null bs=1G count=1
	END
	PATH=$scratch/venv:$PATH capture 137 vm --cpus 1 --no-load --mem 256M \
		--fetch 'the reports' --fetch absent --fetch=core bash suite
	equal "$(<"$scratch/out")" $'own python3\nown dial\nrnicpi\n3\nunlimited 65536'
	grep 'ran out of memory, and killed dd' "$scratch/err"
	grep 'there is no absent to fetch' "$scratch/err"
	equal "$(<'the reports/1')" failed
	readelf -h core | grep 'Core file'
}

stops_when_its_reader_has_gone()
{
	exits 141 vm --cpus 1 --no-load --timeout 100 sh -c 'while echo y; do sleep 0.1; done' \
		> >(head -1 >"$scratch/out")
	equal "$(<"$scratch/out")" y
}

# after_oom_kill LINE
after_oom_kill()
{
	printf '[    9.000000] %s\n' 'dd invoked oom-killer: order=0' 'Call Trace:' "$1" >"$scratch/log"
	first_fault "$scratch/log"
}

fails_on_warning()
{
	provoke warn
	grep 'reported a fault' "$scratch/err"
	grep 'WARNING: .*faulty_init' "$scratch/err"
	equal "$(<"$scratch/out")" ''
}

# misuse NAME REGEX ARGUMENT...
misuse()
{
	check "refuses $1" fails_with 125 "$2" "$top/tools/vm/run" "${@:3}"
}

# denies PREDICATE...: it answers no, and meets no error on the way.
denies()
{
	local said

	said=$(exits 1 "$@" 2>&1)
	equal "$said" ''
}

warning_before_race()
{
	echo '[    5.000000] WARNING: CPU: 0 PID: 1 at qp.c:1' | cat - "$logs/int3-race.log" >"$scratch/log"
	denies is_int3_race "$scratch/log"
}

other_oops()
{
	sed 's/int3: 0000/invalid opcode: 0000/' "$logs/int3-race.log" >"$scratch/log"
	first_fault "$scratch/log"
	denies is_int3_race "$scratch/log"
}

is_fault()
{
	echo "[    9.000000] $1" >"$scratch/log"
	first_fault "$scratch/log"
}

# Builds first, so that the next test's stderr is the command's alone.
check "a kernel warning fails the run" fails_on_warning
check "arguments, streams and status pass through, and writes do not" passes_everything_through
check "a failing suite has the user's programs, and gives its status and files" serves_a_failing_suite
check "it stops when its reader has gone" stops_when_its_reader_has_gone
check "an OOM kill is no fault" denies after_oom_kill 'Out of memory: Killed process 7 (dd)'
check "a backtrace after an OOM kill is" after_oom_kill 'Call Trace:'
misuse "a path to fetch that is elsewhere" 'below the current directory' --fetch a/../../b true
misuse "an unknown option" 'unknown option' --bogus true
misuse "an unknown kernel" '6.1, 6.12, newest, debug or kcsan' --kernel 2.6 true
misuse "an unknown architecture" 'x86_64 or arm64' --arch vax true
misuse "a missing value" 'needs a number' --cpus
misuse "a missing command" 'no command' --no-load
check "the emulator's int3 race is recognised" is_int3_race "$logs/int3-race.log"
check "a real int3 is not the race" denies is_int3_race "$logs/int3-real.log"
check "a warning before the race rules it out" warning_before_race
check "another oops is not the race" other_oops
for line in 'BUG: sleeping function called from invalid context' \
	'UBSAN: shift-out-of-bounds in qp.c:1:1' 'INFO: task x:1 blocked for more than 120 seconds.' \
	'rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:' 'refcount_t: underflow' \
	'WARNING: possible circular locking dependency detected'; do
	check "is a fault: $line" is_fault "$line"
done
check "an ordinary message is no fault" denies is_fault 'rnicpi: module verification failed'
finish
