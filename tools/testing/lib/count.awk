# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Totals the output of "run --no-total": lists the failures, prints
# "N passed, N failed", and exits to match. Only a plain "ok" is a pass.

function fail(reason) {
	failures[++failed] = reason
}

function end_program(status) {
	if (status == 124)
		fail(program ": timed out")
	else if (plan == "")
		fail(program ": no plan (status " status ")")
	else if (plan != results || !plan)
		fail(program ": planned " plan " tests, ran " results " (status " status ")")
	else if (status && failed == failed_before)
		fail(program ": status " status)
	program = ""
}

{ sub(/\r$/, "") }

/^== stage [^ ]+$/ {
	stage = $3 ": "
	passed_earlier = passed
	failed_earlier = failed
	next
}

# A guest that is started again repeats its passes. Its failures stand.
/== start$/ {
	passed = passed_earlier
	program = ""
	next
}

/^== run / {
	program = stage $3
	plan = ""
	results = 0
	failed_before = failed
	next
}

# These two may follow a line that was cut short.
/== status [0-9]+$/ {
	end_program($NF)
	next
}

/== stage ended with [0-9]+$/ {
	where = program == "" ? stage : program ": "
	if ($NF == 124)
		fail(where "the guest timed out")
	else if ($NF == 125)
		fail(where "a kernel fault, or no guest")
	else if (program != "" || ($NF && failed == failed_earlier))
		fail(where "ended with status " $NF)
	program = ""
	next
}

program == "" { next }

/^1\.\.[0-9]+/ { plan = substr($1, 4) + 0 }

/^Bail out!/ { fail(program ": " $0) }

/^(not )?ok( |$)/ {
	results++
	if (/^not/ || toupper($0) ~ /# *(SKIP|TODO|XFAIL)/)
		fail(program ": " $0)
	else
		passed++
}

END {
	if (program != "")
		fail(program ": never ended")
	if (!passed && !failed)
		fail("no test ran")
	for (i = 1; i <= failed; i++)
		print "FAILED " failures[i]
	printf "%d passed, %d failed\n", passed, failed
	exit failed > 0
}
