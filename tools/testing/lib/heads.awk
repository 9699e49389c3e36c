# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: awk -f heads.awk [-v stages='STAGE...'] [-v needing=NEED] [-v without=NEED] SOURCE...
#
# Reads the "Stages:" and "Needs:" lines in the head of each test's source. Prints
# "ORDER PROGRAM SOURCE NEED..." for each program that the settings select. Sorted, these lines
# are in the order in which the programs run. A faulty head is an error, and nothing is printed.

function offer(names, needs,    count, each, i) {
	count = split(names, each)
	for (i = 1; i <= count; i++)
		offered[each[i]] = needs
}

function has(list, word) {
	return index(" " list " ", " " word " ")
}

function complain(source, text) {
	print source ": " text >"/dev/stderr"
	faulty = 1
}

function read_head(source,    number, line, key) {
	head["Stages"] = head["Needs"] = ""
	for (number = 1; number <= HEAD_LINES && (getline line <source) > 0; number++) {
		if (!sub(/^(#|\/\*) /, "", line) || line !~ /^(Stages|Needs): /)
			continue
		key = substr(line, 1, index(line, ":") - 1)
		if (head[key] != "")
			complain(source, "two \"" key ":\" lines")
		sub(/^[A-Za-z]+: +/, "", line)
		sub(/ *\*\/$/, "", line)
		head[key] = line
	}
	close(source)
	for (key in head)
		if (head[key] == "")
			complain(source, "no \"" key ":\" in its first " HEAD_LINES " lines")
}

function check_stage(source, stage,    count, need, i) {
	if (!(stage in offered)) {
		complain(source, "no stage is named " stage)
		return
	}
	if (stage in twin && source !~ /\.c$/)
		complain(source, "a script has no 32-bit program")
	count = split(head["Needs"], need)
	for (i = 1; i <= count; i++)
		if (!has(offered[stage], need[i]))
			complain(source, "the stage " stage " does not offer " need[i])
}

# Tests that replace the fabric follow those that do not, and those that inject faults come last.
function order(source,    needs) {
	needs = head["Needs"]
	return (has(needs, "debug-kernel") ? 2 : has(needs, "subnet") ? 1 : 0) (source ~ /\.sh$/)
}

function consider(source,    name, count, stage, i, program) {
	name = source
	sub(/.*\//, "", name)
	sub(/\.c$/, "", name)
	if (name in owner)
		complain(source, "has the name of " owner[name])
	owner[name] = source

	read_head(source)
	if (head["Needs"] != "" && !has(head["Needs"], "guest") && !has(head["Needs"], "host"))
		complain(source, "needs neither \"guest\" nor \"host\"")
	count = split(head["Stages"], stage)
	for (i = 1; i <= count; i++) {
		check_stage(source, stage[i])
		program = name (stage[i] in twin ? "32" : "")
		if ((stages == "" || has(stages, stage[i])) &&
		    (needing == "" || has(head["Needs"], needing)) &&
		    (without == "" || !has(head["Needs"], without)))
			selected[program] = order(source) " " program " " source " " head["Needs"]
	}
}

BEGIN {
	HEAD_LINES = 20
	# Each stage, and the needs that it can meet. "suite" starts the guests.
	offer("core", "guest subnet tracing")
	offer("core-32 debug-32 arm64 slow debug-unload", "guest")
	offer("debug debug-core", "guest subnet debug-kernel")
	offer("interop bridge cluster newest-rdma-core releases routed wires-core", "guest stock")
	offer("interop-quick wires-quick", "guest stock")
	offer("debug-bridge debug-ipoib debug-wires debug-routed kcsan-wires", "guest stock")
	offer("wires", "guest stock siw")
	offer("guests", "guest stock peer")
	offer("host host-slow", "host")
	twin["core-32"] = twin["debug-32"] = 1

	count = split(stages, wanted)
	for (i = 1; i <= count; i++)
		if (!(wanted[i] in offered))
			complain("heads.awk", "no stage is named " wanted[i])
	for (i = 1; i < ARGC; i++)
		consider(ARGV[i])
	if (faulty)
		exit 2
	for (program in selected)
		print selected[program]
	exit
}
