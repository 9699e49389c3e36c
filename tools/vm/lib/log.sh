# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Reading the guest's kernel log.

FAULT_PATTERN='WARNING:|\bBUG\b|Oops|\[#[0-9]+\]|Kernel panic|Call Trace:|-\[ cut here \]-'
FAULT_PATTERN+='|KASAN:|UBSAN:|KFENCE:|refcount_t:|ODEBUG:|list_(add|del) corruption'
FAULT_PATTERN+='|INFO: (task .* blocked|rcu_.* stall|trying to register non-static key)'
FAULT_PATTERN+='|suspected memory leak|unreferenced object|memory leak detector disabled'

# first_fault LOG: prints the first line that reports one; fails if none does.
# The OOM killer prints a backtrace too, but that is the fault of whoever took the memory.
# So does its victim, if it asks for one more page of its own.
first_fault()
{
	local excused='invoked oom-killer|page allocation failure: order:0, .*GFP_HIGHUSER_MOVABLE'

	[[ -r $1 ]] || return 2
	grep -a -m1 -E "$FAULT_PATTERN" \
		<(LC_ALL=C sed -E "/$excused/,/Call Trace:/{/Call Trace:/d}" "$1" 2>/dev/null)
}

# report_oom_kills LOG: a cgroup's limit is the command's own affair.
report_oom_kills()
{
	local name

	while read -r name; do
		say "the guest ran out of memory, and killed $name; --mem gives it more"
	done < <(LC_ALL=C sed -nE 's/.*\] Out of memory.*: Killed process [0-9]+ \((.*)\) total-vm.*/\1/p' "$1")
}

# is_int3_race LOG
#
# The kernel patches its code by way of a temporary int3, and multi-threaded
# TCG can run a stale translation of that after the patching has finished. The
# oops then shows no int3 (cc) before the instruction pointer, whereas a stray
# jump into padding does. Any earlier fault rules the race out.
is_int3_race()
{
	local code

	[[ $(first_fault "$1") =~ int3:\ 0000\ \[#1\] ]] || return 1
	code=$(sed -n '/int3: 0000 \[#1\]/,$ { / Code: / { p; q; } }' "$1")
	[[ $code =~ \ ([0-9a-f]{2})\ \<[0-9a-f]{2}\> && ${BASH_REMATCH[1]} != cc ]]
}
