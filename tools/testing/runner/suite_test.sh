#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# How the suite reads the heads of tests, and resumes. It runs in a small tree with two samples.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

# add_sample NAME HEAD_LINE...: a test that notes each run, and then does what $scratch/NAME says.
add_sample()
{
	local file=tools/testing/samples/$1_test.sh

	printf '%s\n' '#!/bin/bash' "${@:2}" "echo $1 >>'$scratch/ran'" 'echo 1..1' \
		". '$scratch/$1'" >"$file"
	chmod +x "$file"
	echo 'echo ok 1' >"$scratch/$1"
}

enter_tree()
{
	mkdir -p "$scratch"/tree/tools/{vm,testing/{lib,samples}}
	cd "$scratch/tree" || return
	cp "$top"/tools/testing/{run,suite} tools/testing
	cp "$top"/tools/testing/lib/*.awk tools/testing/lib
	# The samples need no package.
	ln -s /bin/true tools/vm/prepare
	echo first >source
	add_sample quick '# Stages: host' '# Needs: host'
	add_sample slow '# Stages: host-slow' '# Needs: host'
}

# resumes STATUS 'SAMPLE...' [NAME]...: the suite ends with that status, having run those samples.
resumes()
{
	: >"$scratch/ran"
	capture "$1" tools/testing/suite --resume host host-slow -- "${@:3}"
	equal "$(xargs <"$scratch/ran")" "$2"
}

goes_on_after_a_failure()
{
	enter_tree
	echo 'echo not ok 1' >"$scratch/slow"
	resumes 1 'quick slow'
	resumes 1 slow
	echo 'echo ok 1' >"$scratch/slow"
	resumes 0 slow
	resumes 0 ''
	equal "$(tail -n 1 "$scratch/out")" '2 passed, 0 failed'
}

# starts_again_after COMMAND...
starts_again_after()
{
	enter_tree
	resumes 0 'quick slow'
	"$@"
	resumes 0 'quick slow'
}

ignores_times_and_the_build()
{
	enter_tree
	resumes 0 'quick slow'
	touch -d yesterday source build/object
	resumes 0 ''
}

keeps_named_tests_apart()
{
	enter_tree
	resumes 0 quick quick
	resumes 0 'quick slow'
	resumes 0 quick quick
}

records_no_stage_that_saw_a_change()
{
	enter_tree
	echo 'echo second >source; echo ok 1' >"$scratch/slow"
	resumes 0 'quick slow'
	echo first >source
	resumes 0 slow
}

runs_all_without_resume()
{
	enter_tree
	resumes 0 'quick slow'
	capture 0 tools/testing/suite host --
	equal "$(xargs <"$scratch/ran")" 'quick slow quick'
}

# rejects_head REGEX HEAD_LINE...
rejects_head()
{
	enter_tree
	add_sample faulty "${@:2}"
	resumes 2 ''
	grep -E "faulty_test.sh: .*$1" "$scratch/err"
}

rejects_two_of_a_name()
{
	enter_tree
	mkdir tools/testing/other
	cp tools/testing/samples/quick_test.sh tools/testing/other
	resumes 2 ''
	grep 'has the name of' "$scratch/err"
}

only_tests_have_heads()
{
	lacks -rE '^(#|/\*) Stages: ' --exclude='*_test.c' --exclude='*_test.sh' "$top/tools/testing"
}

check "a stage that passed is counted, and one that failed runs again" goes_on_after_a_failure
check "an edit starts it again" starts_again_after sed -i s/first/other/ source
check "a new file starts it again" starts_again_after touch tools/build
check "a new mode starts it again" starts_again_after chmod +x source
check "a file's time and the build do not" ignores_times_and_the_build
check "a run of named tests neither makes nor uses a record" keeps_named_tests_apart
check "a stage is not recorded if a file changed under it" records_no_stage_that_saw_a_change
check "without --resume, the records are not used" runs_all_without_resume
check "a test with no stage is an error" rejects_head 'no "Stages:"' '# Needs: host'
check "a test with no needs is an error" rejects_head 'no "Needs:"' '# Stages: host'
check "an unknown stage is an error" rejects_head 'named hots' '# Stages: hots' '# Needs: host'
check "an unknown need is an error" rejects_head 'offer luck' '# Stages: host' '# Needs: host luck'
check "a need that the stage cannot meet is an error" \
	rejects_head 'core does not offer stock' '# Stages: core' '# Needs: guest stock'
check "two tests of one name are an error" rejects_two_of_a_name
check "no file declares a stage without being named as a test" only_tests_have_heads
finish
