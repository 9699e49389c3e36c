#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# librnicpi's header and symbols.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

library=$RNICPI_BUILD/lib/librnicpi.so
headers=userlib/include/rnicpi

# compiles HEADER COMPILER [OPTION]...: sees librnicpi's headers and the compiler's own, alone.
compiles()
{
	echo "#include <$1>" |
		"${@:2}" -ffreestanding -nostdinc -isystem "$("$2" -print-file-name=include)" \
			-Iuserlib/include -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror \
			-fsyntax-only -
}

declared_calls()
{
	grep -ohP '^(\w[^(]*\b)?\Krnicpi_(?!fast_)\w+(?=\()' $headers/{verbs,fastpath,cm}.h | sort
}

exports_what_is_declared()
{
	declared_calls >"$scratch/declared"
	grep -x rnicpi_open "$scratch/declared"
	grep -x rnicpi_post_send "$scratch/declared"
	# The versions themselves are the absolute symbols.
	nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' >"$scratch/exported"
	lacks -v '@@RNICPI_[0-9.]*$' "$scratch/exported"
	sed 's/@.*//' "$scratch/exported" | sort | diff "$scratch/declared" -
}

documents_each_call()
{
	grep -ohP '^ \* \Krnicpi_\w+(?=\(\) - )' userlib/librnicpi/*.c $headers/fastpath.h |
		sort >"$scratch/documented"
	declared_calls | grep -v ^rnicpi_slow_ | diff - "$scratch/documented"
}

has_a_man_page_for_each_call()
{
	local call

	make -s B="$scratch" KDIR=none man
	for call in $(declared_calls | grep -v ^rnicpi_slow_); do
		grep -q "$call(" "$scratch/man/$call.3"
	done
	equal "$(groff -man -ww -z "$scratch"/man/rnicpi_* 2>&1)" ''
}

# The copier uses every inline call but the SRQ's.
data_path_is_inline()
{
	nm -D --undefined-only "$RNICPI_BUILD/bin/rnicpi-copy" >"$scratch/imports"
	grep rnicpi_slow_kick "$scratch/imports"
	lacks -E 'rnicpi_(post|poll)_' "$scratch/imports"
}

system_calls_are_in_one_file()
{
	local calls='open|close|read|write|ioctl|mmap|munmap|madvise|sched_yield|nanosleep|syscall'

	cd "$RNICPI_BUILD/obj/userlib/librnicpi"
	equal "$(nm -Au ./*.o | grep -E " ($calls)(64)?$" | cut -d: -f1 | sort -u)" ./system.o
}

check "verbs.h needs no kernel header, as C11" compiles rnicpi/verbs.h gcc -xc -std=c11
check "verbs.h needs no kernel header, as 32-bit C11" \
	compiles rnicpi/verbs.h gcc -m32 -xc -std=c11
check "verbs.h needs no kernel header, as C++11" compiles rnicpi/verbs.h g++ -xc++ -std=c++11
check "verbs.h needs no kernel header, as 32-bit C++20" \
	compiles rnicpi/verbs.h g++ -xc++ -std=c++20 -m32
check "cm.h needs no kernel header, as C11" compiles rnicpi/cm.h gcc -xc -std=c11
check "cm.h needs no kernel header, as C++11" compiles rnicpi/cm.h g++ -xc++ -std=c++11
check "a header that needs a kernel header fails that check" \
	fails_with 1 'linux/ioctl.h: No such file' compiles rnicpi/abi.h gcc -xc -Iinclude/uapi
check "the declared calls, and nothing else, are exported with a version" exports_what_is_declared
check "each call has its kernel-doc" documents_each_call
check "each call has a man page" has_a_man_page_for_each_call
check "the data path is inline" data_path_is_inline
check "the system calls are in one file" system_calls_are_in_one_file
finish
