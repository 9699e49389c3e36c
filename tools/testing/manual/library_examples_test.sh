#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The example programs and the demo.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

CHUNK=$((16 << 10))
BATCH=$((4 << 20))
MEMLOCK=$((8 << 20))

as_user()
{
	prlimit --memlock=$MEMLOCK setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

# make_source SIZE: no two lines are alike, so a misplaced chunk shows.
make_source()
{
	chmod 777 "$scratch"
	cd "$scratch"
	seq $(($1 / 6 + 100000)) >source
	truncate -s "$1" source
}

# says_hello [WRAPPER]...
says_hello()
{
	"$@" rnicpi-hello >"$scratch/output"
	equal "$(<"$scratch/output")" $'sim1 received: Hello over RDMA!\nsim0 received: Hello yourself!'
}

# copies SIZE [WRAPPER]...
copies()
{
	local writes=$((($1 + CHUNK - 1) / CHUNK + ($1 % BATCH == 0)))

	make_source "$1"
	"${@:2}" rnicpi-copy source copy >output
	cat output
	cmp source copy
	grep -xE "$1 bytes in [0-9.]+ s, [0-9.]+ MB/s; RDMA writes: $writes, kicks: [0-9]+" output
}

replaces_longer_file()
{
	seq 100000 >"$scratch/copy"
	copies 100
}

refuses_bad_usage()
{
	fails_with 2 ^Usage: rnicpi-copy
	fails_with 2 ^Usage: rnicpi-copy one
	fails_with 2 ^Usage: rnicpi-copy one two three
	rnicpi-copy --help | grep Usage
}

refuses_bad_sources()
{
	cd "$scratch"
	mkfifo fifo
	refused 1 "cannot open missing: No such file" rnicpi-copy missing copy
	refused 1 "not a regular file" rnicpi-copy . copy
	refused 1 "not a regular file" rnicpi-copy fifo copy
	refused 1 "does not report its size" rnicpi-copy /proc/version copy
	[[ ! -e copy ]]
}

refuses_bad_destinations()
{
	make_source $((BATCH + 1))
	refused 1 "cannot create missing/copy: No such file" rnicpi-copy source missing/copy
	refused 1 "cannot create .: Is a directory" rnicpi-copy source .
	refused 1 "cannot write /dev/full: No space left" rnicpi-copy source /dev/full
	touch roots
	refused 1 "cannot create roots: Permission denied" as_user rnicpi-copy source roots
}

refuses_same_file()
{
	make_source 1000
	ln source hard
	ln -s source soft
	for name in source ./source hard soft; do
		refused 1 "are the same file" rnicpi-copy source $name
	done
	equal "$(stat -c %s source)" 1000
}

explains_memlock()
{
	make_source 1000
	echo precious >copy
	chmod 666 copy
	refused 1 RLIMIT_MEMLOCK as_user prlimit --memlock=65536 rnicpi-copy source copy
	equal "$(<copy)" precious
}

# Runs a command that sees an empty /dev.
without_device()
{
	unshare --mount sh -c 'mount -t tmpfs none /dev && exec "$@"' sh "$@"
}

# Leaves the copier part-way through a file, with its receiver blocked on the FIFO at fd 3.
start_stalled_copy()
{
	make_source $((BATCH + CHUNK))
	mkfifo fifo
	rnicpi-copy source fifo 2>errors &
	sender=$!
	exec 3<fifo
	read -r -n 1 -u 3
	receiver=$(pgrep -P $sender)
}

survives_receiver_death()
{
	start_stalled_copy
	kill -KILL "$receiver"
	exits 1 wait $sender
	grep "the receiver ended early" errors
}

# The FIFO ends only when the receiver does.
survives_sender_death()
{
	start_stalled_copy
	kill -KILL $sender
	exits 137 wait $sender
	cat <&3 >/dev/null
	grep -E "the sender ended early|the transfer failed with RETRY_EXC_ERR" errors
}

reports_shrinking_source()
{
	start_stalled_copy
	: >source
	cat <&3 >/dev/null
	exits 1 wait $sender
	grep "the source shrank" errors
}

demo_passes()
{
	tools/demo copy >"$scratch/output"
	grep sim1 "$scratch/output"
	grep "checksums match" "$scratch/output"
}

demo_notices_bad_copy()
{
	cat >"$scratch/rnicpi-copy" <<-'END'
	#!/bin/sh
	head -c 1000 "$1" >"$2"
	END
	chmod +x "$scratch/rnicpi-copy"
	PATH=$scratch:$PATH fails_with 1 "checksums differ" tools/demo copy
}

check "hello, as root" says_hello
check "hello, as an ordinary user" says_hello as_user
check "without /dev/rnicpi, hello says to load the module" \
	refused 1 "load the module" without_device rnicpi-hello
for size in 0 1 4097 $CHUNK $((CHUNK + 1)) $((BATCH - 1)) $BATCH $((BATCH + 1)); do
	check "copy $size bytes" copies "$size"
done
check "copy more than RLIMIT_MEMLOCK, as an ordinary user" copies $((2 * MEMLOCK + 12345)) as_user
check "copy on one CPU" copies $((BATCH + 1)) taskset -c 0
check "copy replaces a longer file" replaces_longer_file
check "copy refuses bad usage" refuses_bad_usage
check "copy refuses bad sources" refuses_bad_sources
check "copy refuses bad destinations" refuses_bad_destinations
check "copy refuses to overwrite its source" refuses_same_file
check "copy explains too low a memory limit, and keeps the destination" explains_memlock
check "the sender ends if the receiver is killed" survives_receiver_death
check "the receiver ends if the sender is killed" survives_sender_death
check "copy reports a source that shrinks" reports_shrinking_source
check "the demo passes" demo_passes
check "the demo fails on a bad copy" demo_notices_bad_copy
finish
