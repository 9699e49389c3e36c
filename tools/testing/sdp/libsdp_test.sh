#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The ways of running a program with libsdp's rules, and their environment and log.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

LIBRARY=/usr/lib/x86_64-linux-gnu/libsdp.so
PRELOADED=(env "LD_PRELOAD=$LIBRARY")
programs=$(mktemp -d)
chmod 755 "$programs"
cp "$RNICPI_BUILD"/tests/dial{,32} "$programs"
PATH=$PATH:$programs

# rules LINE...
rules()
{
	chmod 755 "$scratch"
	printf '%s\n' "$@" >"$scratch/conf"
	export LIBSDP_CONFIG_FILE=$scratch/conf
}

# gives 'SERVER CLIENT' COMMAND...
gives()
{
	equal "$("${@:2}" 2>"$scratch/err")" "$1"
}

# follows_rules COMMAND...
follows_rules()
{
	rules 'use both server * *:*'
	gives 'sdp sdp' "$@"
	rules 'use tcp server dial* 127.0.0.0/8:*'
	gives 'tcp tcp' "$@"
	rules 'use sdp client other *:*' 'use tcp client * *:1024-65535'
	gives 'sdp tcp' "$@"
	rules 'use tcp server * *:*' 'use sdp client * *:*'
	gives 'tcp ECONNREFUSED' "$@"
	rules 'use sdp server * *:*' 'use tcp client * *:*'
	gives 'sdp ECONNREFUSED' "$@"
	gives 'sdp EFAULT' "$@" bad-pointer
	equal "$(<"$scratch/err")" ''
}

both_is_tcp_without_the_module()
{
	rules 'use both server * *:*' 'log min-level 8'
	gives 'tcp tcp' "${PRELOADED[@]}" dial
	grep 'connect to 127.0.0.1:[0-9]*: using plain TCP: rnicpi_sdp is not loaded' "$scratch/err"
}

no_rules_keep_tcp()
{
	trap 'rm -f /etc/ld.so.preload /etc/libsdp.conf' EXIT
	echo $LIBRARY >/etc/ld.so.preload
	gives 'tcp tcp' dial
	equal "$(<"$scratch/err")" ''
	echo '# Nothing yet' >/etc/libsdp.conf
	gives 'tcp tcp' dial
	chmod 600 /etc/libsdp.conf
	gives 'tcp tcp' "${AS_NOBODY[@]}" dial
	grep '/etc/libsdp.conf: Permission denied; using both' "$scratch/err"
}

warns_if_it_cannot_load()
{
	mkdir -p /run/modprobe.d
	trap 'rm /run/modprobe.d/no-sdp.conf' EXIT
	echo 'install rnicpi_sdp /bin/false' >/run/modprobe.d/no-sdp.conf
	gives 'tcp tcp' rnicpi sdp dial
	grep -x 'rnicpi sdp: warning: cannot load rnicpi_sdp, so traffic will be plain TCP' "$scratch/err"
	gives 'EAFNOSUPPORT EAFNOSUPPORT' "${PRELOADED[@]}" ALWAYS_USE_SDP=1 dial
	grep 'SDP is required' "$scratch/err"
}

loads_the_module()
{
	gives 'sdp sdp' "${AS_NOBODY[@]}" rnicpi sdp dial
	equal "$(<"$scratch/err")" ''
}

finds_its_rules()
{
	trap 'rm -f /etc/libsdp.conf' EXIT
	echo 'use tcp server * *:*' >/etc/libsdp.conf
	gives 'tcp tcp' rnicpi sdp dial
	gives 'sdp sdp' "${PRELOADED[@]}" SIMPLE_LIBSDP= dial
	gives 'sdp sdp' "${PRELOADED[@]}" ALWAYS_USE_SDP=1 dial
	rules 'use tcp client * *:*'
	cd "$scratch"
	LIBSDP_CONFIG_FILE=conf gives 'sdp tcp' rnicpi sdp env -C / dial
	LIBSDP_CONFIG_FILE=none refused 1 'LIBSDP_CONFIG_FILE names none' rnicpi sdp dial
}

set_id_programs_ignore_the_environment()
{
	trap 'rm -f /etc/ld.so.preload /etc/libsdp.conf' EXIT
	echo 'use both server * *:*' >/etc/libsdp.conf
	rules 'use tcp server * *:*'
	install -m 4755 "$programs/dial" "$scratch"
	echo $LIBRARY >/etc/ld.so.preload
	gives 'tcp tcp' "${AS_NOBODY[@]}" dial
	gives 'sdp sdp' "${AS_NOBODY[@]}" "$scratch/dial"
}

reports_a_bad_line_and_goes_on()
{
	rules 'use sdp clint * *:*' 'use tcp client * *:*'
	gives 'sdp tcp' "${PRELOADED[@]}" dial
	grep -x "libsdp: dial\[[0-9]*\]: $scratch/conf:1: expected server.*, not 'clint'" "$scratch/err"
	# Even if no one reads standard error any more.
	exec 3> >(:)
	wait $!
	equal "$("${PRELOADED[@]}" dial 2>&3)" 'sdp tcp'
}

logs_where_it_is_told()
{
	mount -t tmpfs logs /var/log
	trap 'umount /var/log' EXIT
	rules 'use both client * *:*' 'log destination file sdp.log min-level 4'
	gives 'sdp sdp' "${PRELOADED[@]}" dial
	grep 'connect to .*: line 1 matches' /var/log/sdp.log
	lacks 'no rule matches' /var/log/sdp.log
	gives 'sdp sdp' "${AS_NOBODY[@]}" "${PRELOADED[@]}" dial
	grep 'listen on .*: using both' /tmp/sdp.log.65534/log
	equal "$(<"$scratch/err")" ''

	rm -r /tmp/sdp.log.65534
	mkdir -m 777 /tmp/sdp.log.65534
	gives 'sdp sdp' "${AS_NOBODY[@]}" "${PRELOADED[@]}" dial
	rmdir /tmp/sdp.log.65534
	grep 'using both' "$scratch/err"

	helper syslog socat -u UNIX-RECV:/dev/log STDOUT
	# shellcheck disable=SC2317 # called after the case
	restore() { umount /var/log; }
	eventually test -S /dev/log
	rules 'log destination syslog min-level 7'
	gives 'sdp sdp' "${PRELOADED[@]}" dial
	eventually grep 'using both' "$scratch/syslog"
}

static_ends_as_its_command_does()
{
	exits 7 rnicpi sdp --static sh -c 'exit 7'
	exits 7 sh -c 'rnicpi sdp --static sh -c "test -e /dev/fd/0 || exit 7" <&- >&- 2>&-'
	refused 127 'cannot run no-such-program' rnicpi sdp --static no-such-program
	helper sleeper rnicpi sdp --static sh -c 'echo up; exec sleep 100'
	eventually grep up "$scratch/sleeper"
	kill -TERM "$helper"
	exits 143 wait "$helper"
}

static_serves_a_daemon()
{
	mkfifo "$scratch/go"
	# shellcheck disable=SC2016 # for the inner shell
	equal "$(rnicpi sdp --static sh -c '(: <"$0/go"; dial32) >"$0/late" 2>&1 &' "$scratch" 2>&1)" ''
	: >"$scratch/go"
	eventually grep -x 'sdp sdp' "$scratch/late"
	eventually exits 1 pgrep -x rnicpi
}

check 'both is TCP without the module' both_is_tcp_without_the_module
check 'with no rules, every program keeps its TCP' no_rules_keep_tcp
check 'rnicpi sdp warns if it cannot load the module' warns_if_it_cannot_load
check 'rnicpi sdp loads the module, for anyone' loads_the_module
check 'LD_PRELOAD follows the rules' follows_rules "${PRELOADED[@]}" dial
check '--static follows the rules' follows_rules rnicpi sdp --static dial
check '--static, for a static 32-bit program of an ordinary user' \
	follows_rules "${AS_NOBODY[@]}" rnicpi sdp --static dial32
check 'the rules come from the environment, or from /etc' finds_its_rules
check '/etc/ld.so.preload, where set-ID programs ignore the environment' \
	set_id_programs_ignore_the_environment
check 'a bad line is reported, and the program goes on' reports_a_bad_line_and_goes_on
check 'the log goes where it is told' logs_where_it_is_told
check '--static ends as its command does' static_ends_as_its_command_does
check '--static serves a daemon' static_serves_a_daemon
check 'the module unloads' unload rnicpi_sdp
rm -r "$programs"
finish
