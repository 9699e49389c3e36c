#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# libsdp.conf, as rnicpi sdp --check reads it.
# Stages: host
# Needs: host
# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

make -s -C "$top" B=build/guest KDIR=none STRICT=1 user || exit
rnicpi=$top/build/guest/bin/rnicpi

RULES='# From an old installation
log min-level 9 destination file libsdp.log
use tcp  server  *       *:22
use sdp  listen  ng*     192.0.2.0/24:80-90  # a comment
use both server  ngin?   0.0.0.0:*

use sdp  connect *       2001:db8:a0::/44:*
use tcp  client  [cw]*   198.51.100.77/25:1000-2000
use sdp  client  curl    ::1:8080
'

# uses FILE PROGRAM ADDRESS:PORT SERVER CLIENT
uses()
{
	equal "$("$rnicpi" sdp --check "$1" "$2" "$3" 2>/dev/null)" "server: $4"$'\n'"client: $5"
}

matches_as_written()
{
	local none='both, as no rule matches'

	equal "$("$rnicpi" sdp --check "$1" 2>&1)" 'valid: 6 rules'
	uses "$1" nginx 192.0.2.7:22 'tcp, by line 3' "$none"
	uses "$1" /usr/sbin/nginx 192.0.2.7:90 'sdp, by line 4' "$none"
	uses "$1" nginx '[::ffff:192.0.2.7]:80' 'sdp, by line 4' "$none"
	uses "$1" nginx 192.0.2.7:91 'both, by line 5' "$none"
	uses "$1" nginx 2001:db8:af::1:80 'both, by line 5' 'sdp, by line 7'
	uses "$1" wget 2001:db8:b0::1:80 "$none" "$none"
	uses "$1" wget 198.51.100.127:1000 "$none" 'tcp, by line 8'
	uses "$1" wget 198.51.100.128:1000 "$none" "$none"
	uses "$1" curl '[::1]:8080' "$none" 'sdp, by line 9'
}

# saved_by FILTER...
saved_by()
{
	printf %s "$RULES" | "$@" >"$scratch/conf"
	matches_as_written "$scratch/conf"
}

a_programs_case_counts()
{
	echo 'use tcp client Xorg *:*' >"$scratch/conf"
	uses "$scratch/conf" xorg 192.0.2.1:1 'both, as no rule matches' 'both, as no rule matches'
}

no_rules_mean_both()
{
	echo 'log destination syslog' >"$scratch/conf"
	uses "$scratch/conf" x 192.0.2.1:1 'both, as there are no rules' 'both, as there are no rules'
	equal "$("$rnicpi" sdp --check /dev/null)" 'valid: 0 rules, so everything uses both'
}

# bad LINE CAUSE: it is reported, and the line after it still counts.
bad()
{
	printf '\n%s\nuse tcp client * *:*\n' "$1" >"$scratch/conf"
	capture 1 "$rnicpi" sdp --check "$scratch/conf" x 192.0.2.1:1
	equal "$(<"$scratch/err")" "rnicpi sdp: $scratch/conf:2: $2"
	grep -x 'client: tcp, by line 3' "$scratch/out"
}

bad_lines_are_named()
{
	bad 'uses sdp client * *:*' "expected use or log, not 'uses'"
	bad 'use udp client * *:*' "expected tcp, sdp or both, not 'udp'"
	bad 'use' 'expected tcp, sdp or both'
	bad 'use sdp peer * *:*' "expected server, listen, client or connect, not 'peer'"
	bad 'use sdp client *:*' 'expected a program, and then ADDRESS:PORTS'
	bad 'use sdp client * 192.0.2.1' "expected ADDRESS:PORTS, not '192.0.2.1'"
	bad 'use sdp client * host:1' "expected * or an IP address before the ports, not 'host:1'"
	bad 'use sdp client * 192.0.2.1/33:1' "expected a prefix of 0 to 32 bits, not '192.0.2.1/33:1'"
	bad 'use sdp client * *:65536' "expected ports as *, N or N-M, from 0 to 65535, not '*:65536'"
	bad 'use sdp client * *:9-1' "expected the lower port first, not '*:9-1'"
	bad 'use sdp client * *:8 0' "expected the end of the line, not '0'"
	bad $'use\xc2\xa0sdp client * *:*' "expected use or log, not 'use\\xc2\\xa0sdp'"
	bad 'log min-level high' "expected a level, such as 1 or 9, not 'high'"
	bad 'log destination file' "expected the log file's name"
	bad 'log destination stdout' "expected stderr, syslog or file, not 'stdout'"
}

bad_files_are_named()
{
	iconv -t UTF-16 <<<"$RULES" >"$scratch/wide"
	refused 1 'wide: the file has NUL bytes; if it is UTF-16' "$rnicpi" sdp --check "$scratch/wide"
	refused 1 'zero: the file is larger than 1 MiB' "$rnicpi" sdp --check /dev/zero
	refused 1 'none: No such file' "$rnicpi" sdp --check "$scratch/none"
	refused 1 ': Is a directory' "$rnicpi" sdp --check "$scratch"
	seq 1000 >"$scratch/numbers"
	refused 1 'numbers: more lines are bad' "$rnicpi" sdp --check "$scratch/numbers"
}

bad_usage_is_refused()
{
	refused 2 'expected a command' "$rnicpi" sdp
	refused 2 'PROGRAM ADDRESS:PORT' "$rnicpi" sdp --check /dev/null nginx
	refused 2 'one IP address and port' "$rnicpi" sdp --check /dev/null nginx '*:80'
	refused 2 'no --static' "$rnicpi" sdp --static --check /dev/null
}

check 'rules match in order' saved_by cat
check 'with CRLF' saved_by sed 's/$/\r/'
check 'with CR alone' saved_by tr '\n' '\r'
check 'with a BOM' saved_by sed '1s/^/\xef\xbb\xbf/'
check 'in upper case' saved_by tr '[:lower:]' '[:upper:]'
check 'with tabs' saved_by sed 's/  */\t/g; s/^/\t/'
check 'with blanks around punctuation' saved_by sed -E 's,:([0-9*]+)(-| |$), : \1 \2 ,; s,/, / ,'
check 'with no last newline' saved_by head -c -1
check "a program's case counts" a_programs_case_counts
check 'no rules mean both' no_rules_mean_both
check 'bad lines are named, and skipped' bad_lines_are_named
check 'bad files are named' bad_files_are_named
check 'bad usage is refused' bad_usage_is_refused
finish
