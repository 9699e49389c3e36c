#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi sanitize, on the programs of mistakes.c.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

SOURCE=$(dirname "$0")/mistakes.c

# sanitized STATUS [OPTION]... COMMAND...: leaves $scratch/json, and the text in $scratch/err.
sanitized()
{
	local status=0

	timeout 120 rnicpi sanitize --json "$scratch/json" "${@:2}" 2>"$scratch/err" || status=$?
	cat "$scratch/err" >&2
	equal "status $status" "status $1"
}

reports()
{
	holds "$@" <"$scratch/json"
}

# line_of MARK
line_of()
{
	local found

	found=$(grep -nF "/* <- $1 */" "$SOURCE")
	echo "${found%%:*}"
}

# finds CASE SEVERITY KIND [PROGRAM]: at the marked line, and nothing in the twin.
finds()
{
	local program=${4:-mistakes} status=3 line

	[[ $2 == error ]] || status=0
	line=$(line_of "$1")
	sanitized $status "$program" "$1" faulty
	reports ".${2}s == 1 and (.findings[0] | .kind == \"$3\" and .count == 1 and
		any(.stacks[0].frames[]; .function == \"$1\" and .line == $line))"
	[[ $(<"$scratch/err") =~ $2:\ $3,\ 1\ time.*mistakes.c:$line.*To\ mend\ it ]]
	sanitized 0 "$program" "$1" mended
	[[ $(<"$scratch/err") =~ 0\ errors,\ 0\ warnings ]]
}

names_the_request()
{
	sanitized 3 --seed 7 mistakes changed faulty
	reports '.seed == 7 and .status == 3 and (.findings[0] | .wr_id == 42 and .device == "sim0" and
		.qp > 1 and (.message | test("^Byte 5000 of the buffer of a WRITE")))'
	[[ $(<"$scratch/err") =~ seed\ 7.*QP\ [0-9]+\ of\ sim0,\ wr_id\ 42 ]]
}

# Only the process's and the QP's numbers may differ.
matches_the_readme()
{
	local sample='/^rnicpi sanitize: error: freed/,/destroy it\.$/{s/process [0-9]*, QP [0-9]*//;p}'

	sanitized 3 mistakes freed faulty
	sed -n "$sample" README.md | tee "$scratch/sample" | grep 'posted at'
	sed -n "$sample" "$scratch/err" | diff "$scratch/sample" -
}

counts_a_place_in_all_children()
{
	sanitized 3 sh -c 'mistakes changed faulty; "$@" mistakes changed faulty; mistakes freed faulty' \
		sh "${AS_NOBODY[@]}"
	reports '[.findings[] | [.kind, .count]] == [["buffer-changed", 2], ["freed", 1]]'
}

keeps_a_failed_status()
{
	sanitized 5 sh -c 'mistakes changed faulty; exit 5'
	reports '.errors == 1'
	sanitized 134 mistakes crash faulty
	reports '.errors == 1'
	fails_with 127 'cannot run no-such-program' rnicpi sanitize no-such-program
}

reports_after_a_signal()
{
	helper run rnicpi sanitize sh -c "mistakes changed faulty; touch $scratch/ready; exec sleep 600"
	eventually test -e "$scratch/ready"
	kill "$helper"
	exits 143 wait "$helper"
	grep 'error: buffer-changed' "$scratch/run"
}

# The program takes two seconds over its mistake.
# shellcheck disable=SC2016 # for the inner shell
waits_for_the_background()
{
	sanitized 3 bash -c 'mistakes unacknowledged faulty &
		until grep -q rnicpi-rings /proc/$!/maps || [[ ! -e /proc/$! ]]; do sleep 0.1; done'
	reports '.errors == 1 and .still_running == false'
}

says_when_nothing_was_checked()
{
	sanitized 0 true
	grep 'nothing was checked' "$scratch/err"
	fails_with 1 'RNICPI_SANITIZE_SESSION is not set' \
		rnicpi sanitize env -u RNICPI_SANITIZE_SESSION mistakes changed faulty
	fails_with 3 buffer-changed rnicpi bypass rnicpi sanitize mistakes changed faulty
}

# suppressed_by STATUS TEXT
suppressed_by()
{
	printf %b "$2" >"$scratch/rules"
	sanitized "$1" --suppressions "$scratch/rules" mistakes changed faulty
}

suppresses()
{
	suppressed_by 0 'buffer-changed:changed\n'
	reports '.suppressed == 1 and .findings == []'
	suppressed_by 0 "\\xef\\xbb\\xbf# Known.\\r\\n\\r\\n Buffer-Changed : mistakes.c:$(line_of changed) # why\\r\\n"
	suppressed_by 0 'overlap:x\r*:sanitize/mis*.c'
	suppressed_by 3 'overlap:changed\nbuffer-changed:change\nbuffer-changed:mistakes.c:1\n'
	suppressed_by 2 '\nbuffer:changed\n'
	grep "rules:2: 'buffer' is not a kind" "$scratch/err"
	suppressed_by 2 'changed\n'
	grep 'rules:1: expected KIND:PATTERN' "$scratch/err"
	suppressed_by 2 '\xff\xfe*\0:\0*\0'
	grep UTF-16 "$scratch/err"
}

injects_faults()
{
	equal "$(sanitized 0 mistakes faults mended)" '0,0 0,0 0,0 '
	# Its first two regions are those of the ends.
	equal "$(sanitized 0 --fail ibv_reg_mr:4 --fail post_send:3 --fail post_send:4 \
		mistakes faults mended)" '0,0 12,0 0,12 '
	grep 'no process made call 4 of ibv_post_send' "$scratch/err"
	refused 2 'not a verb' rnicpi sanitize --fail ibv_fork:1 true
	refused 2 VERB:N rnicpi sanitize --fail ibv_reg_mr true
	refused 2 "call's number" rnicpi sanitize --fail ibv_reg_mr:0 true
}

# The command and the preload know each other's verbs only by name.
every_verb_can_fail()
{
	diff <(grep -oP 'verb = "\K\w+' tools/sanitize/fault.c | sort) \
		<(grep -ohP '(fails\(|NEW\(\w+, [^,]+, )\K\w+' userlib/verbs/*.c | sort -u)
}

# Each verb is one that ibv_rc_pingpong checks.
a_stock_program_meets_a_fault()
{
	fails_with 1 "Couldn't register MR" rnicpi sanitize --fail ibv_reg_mr:1 ibv_rc_pingpong -d sim0
	fails_with 1 "Couldn't create QP" rnicpi sanitize --fail create_qp:1 ibv_rc_pingpong -d sim0
	fails_with 1 'Failed to modify QP' rnicpi sanitize --fail modify_qp:1 ibv_rc_pingpong -d sim0
	fails_with 1 "Couldn't post receive \(2\)" rnicpi sanitize --fail post_recv:3 \
		ibv_rc_pingpong -d sim0
}

choices_of()
{
	rnicpi sanitize --seed "$1" mistakes choices mended | xargs
}

same_choices()
{
	[[ $(choices_of "$1") == "$(choices_of "$1")" ]]
}

# A pause of the guest lets the timer release a request, so a run may differ.
follows_the_seed()
{
	eventually same_choices 1
	[[ $(choices_of 1) != "$(choices_of 2)" ]]
}

shows_the_reading_line()
{
	sanitized 1 mistakes-asan early_read faulty
	grep -E "#0 .* in early_read .*mistakes.c:$(line_of 'the reading line')" "$scratch/err"
	reports ".findings[0] | .kind == \"early-access\" and
		any(.stacks[0].frames[]; .line == $(line_of early_read))"
	sanitized 0 mistakes-asan early_read mended
}

while read -r case severity kind; do
	check "$case: $severity $kind, and nothing in its twin" finds "$case" "$severity" "$kind"
done <<END
changed                 error    buffer-changed
changed_late            error    buffer-changed
changed_unsignalled     error    buffer-changed
changed_in_batch        error    buffer-changed
changed_after_sending   warning  buffer-changed
live_counter            warning  buffer-changed
no_fence                warning  overlap
no_fence_before_atomic  warning  overlap
shared_receives         warning  overlap
deregistered            error    deregistered
deregistered_receive    warning  deregistered
deregistered_for_good   error    deregistered
deregistered_unsignalled warning deregistered
freed                   error    freed
freed_receive           warning  freed
freed_unsignalled       warning  freed
unmapped                error    freed
unmapped_by_syscall     error    freed
stale                   error    stale-region
small_cq                error    cq-overrun
small_receive_cq        warning  cq-overrun
unsignalled             error    nothing-signalled
depths                  error    read-depth
unequal_depths          warning  read-depth
destroyed               error    destroyed-object
closed                  error    destroyed-object
dead_key                error    destroyed-object
unacknowledged          error    unacknowledged-event
unacknowledged_async    warning  unacknowledged-event
unpolled                error    unpolled-failure
END
check 'a report names the seed, the QP, the request and the byte' names_the_request
check "the README's report is a real one" matches_the_readme
check "a place is counted once, in every child and for any user" counts_a_place_in_all_children
check "a command that fails keeps its status" keeps_a_failed_status
check 'a signal ends the command, and the report follows' reports_after_a_signal
check 'a run that checks nothing says so' says_when_nothing_was_checked
check 'suppressions' suppresses
check 'a verb fails when it is told to' injects_faults
check '--fail offers just the verbs that can fail' every_verb_can_fail
check "a stock program's error paths" a_stock_program_meets_a_fault
check 'the choices follow from the seed' follows_the_seed
check 'a request that is posted just before its QP is destroyed still goes' sanitized 0 mistakes last_post mended
check 'buffers hold poison, and what was not written is restored' sanitized 0 mistakes poison mended
check "a peer's WRITE leaves no poison, and is no error" sanitized 0 mistakes peer_writes mended
check 'a process ends with its last thread' sanitized 0 mistakes outlives_main mended
check 'a program in the background is waited for' waits_for_the_background
check 'capacities are exactly those asked for' sanitized 0 mistakes capacities mended
check 'a child of fork() has nothing in flight' sanitized 0 mistakes forks mended
check 'AddressSanitizer shows the line that reads too soon' shows_the_reading_line
check "AddressSanitizer's free() is seen" finds freed error freed mistakes-asan
finish
