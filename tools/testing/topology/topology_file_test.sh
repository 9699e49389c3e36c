#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reading topology files, and drawing them.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/topology/lib.sh
. "$(dirname "$0")/lib.sh"

without_comments()
{
	grep -v '^#' "$@"
}

# same_after COMMAND...: which rewrites the sample dump. Warnings go to $scratch/err.
same_after()
{
	"$@" <dump.topo >"$scratch/variant"
	[[ $1 == cat ]] || fails_with 1 'differ|EOF' cmp dump.topo "$scratch/variant"
	capture 0 rnicpi fabric check "$scratch/variant"
	diff <(without_comments dump.topo) <(without_comments "$scratch/out")
}

# variant NAME SED_SCRIPT: it reads the same, and in silence.
variant()
{
	check "$1" silently same_after sed -E "$2"
}

silently()
{
	"$@"
	equal "$(<"$scratch/err")" ''
}

skips_log_lines()
{
	same_after sed -e '9i ibwarn: [4711] mad_rpc: _do_madrpc failed; dport (DR path 0,1,3)' \
		-e '10i [2031-01-02 03:04:05] Switch 3 is slow' -e '11i [INFO] "scan" done' \
		-e '3i Cannot open the cache' -e '3i $ ibnetdiscover'
	equal "$(wc -l <"$scratch/err")" 1
	grep ':3: warning: ignoring this line' "$scratch/err"
}

# reads TEXT: as a printf format.
reads()
{
	# shellcheck disable=SC2059
	printf "$1" >"$scratch/f"
	capture 0 rnicpi fabric check "$scratch/f"
}

gives_prefixes()
{
	reads 'rtguid=0x5\r\nRT 2 "r"\r\n[1] "a"\r\n[2] "b" # Prefix = fec0:0:0:1::/64\r\nCa 1 "a"\nCa 1 "b"'
	gives '^rtguid=0x5$' '^\[1\].*"a".*prefix=fec0:0:0:2::$' '^\[2\].*"b".*prefix=fec0:0:0:1::$'
}

reads_ibsim()
{
	capture 0 rnicpi fabric check ibsim.net
	gives '^\[1\]\t"a"\[1\]\(6726e0000000201\) .* 4xDDR$' '^\[2\]\t"b"\[1\].* 12xQDR$' \
		'^\[2\]\(6726e0000000302\) \t"hub"\[3\].* 2xEDR$' '^Ca\t1 "a"\t\t# "a"$' \
		'^switchguid=0x6726e0000000100\(6726e0000000100\)$'
	equal "$(<"$scratch/err")" "ibsim.net:15: warning: ignoring ibsim's 'do' commands"
}

includes_files()
{
	mkdir "$scratch/parts"
	echo 'include "more"' >"$scratch/parts/some"
	printf 'Hca 1 "a"\n[1] "s"[2]\n' >"$scratch/parts/more"
	reads 'extspeed=4\ninclude "parts/some"\nSwitch 2 "s"\n'
	gives '^\[2\]\t"a"\[1\].* 4xHDR$'
	printf '\nHca 1 "a"\n[1] "nobody"\n' >"$scratch/parts/more"
	capture 1 rnicpi fabric check "$scratch/f"
	equal "$(<"$scratch/err")" "$scratch/parts/more:3: the peer \"nobody\" is not defined"
}

# rate WORDS RESULT [WARNING]
rate()
{
	reads "Switch 2 \"s\"\n[1] \"s\"[2] # \"s\" lid 1 $1\n"
	gives "^\[2\].* lid 1 $2$"
	[[ $(<"$scratch/err") =~ ^${3:+.*:2: warning: .*$3.*}$ ]]
}

takes_the_lower_end()
{
	reads 'Ca 1 "a"\n[1] "b" # 12xDDR mtu=512\nCa 1 "b"\n[1] "a" # 4xFDR\n'
	equal "$(grep -c ' 4xDDR mtu=512$' "$scratch/out")" 2
	grep ':4: warning: the ends of this cable differ' "$scratch/err"
}

avoids_given_guids()
{
	reads 'caguid=1\nCa 2 "a"\n[1] "b"\n[2] "c"\ncaguid=2\nCa 1 "b"\ncaguid=0x6726e0000000400\nCa 1 "d"\nCa 1 "c"\n'
	equal "$(grep -oP '^(caguid=0x|\[\d\]\()\K\w+' "$scratch/out" | sort -u | wc -l)" 8
}

# refuses LINE CAUSE TEXT
refuses()
{
	# shellcheck disable=SC2059
	printf "$3" >"$scratch/f"
	refuses_file "$1" "$2"
}

refuses_file()
{
	capture 1 rnicpi fabric check "$scratch/f"
	cat "$scratch/err"
	[[ $(<"$scratch/err") == "$scratch/f:$1: "*$2* ]]
	equal "$(<"$scratch/out")" ''
}

bad()
{
	check "refused at line $1: $2" refuses "$@"
}

refuses_utf16()
{
	iconv -f UTF-8 -t "$1" dump.topo >"$scratch/f"
	refuses_file 1 UTF-16
}

# limit CAUSE COUNT FORMAT: COUNT nodes load, and one more does not.
limit()
{
	seq -f "$3" "$2" >"$scratch/f"
	rnicpi fabric check "$scratch/f" >/dev/null
	seq -f "$3" 0 0 >>"$scratch/f"
	refuses_file $(($2 + 1)) "$1"
}

# endless CAUSE LINE
endless()
{
	{ yes "$2" || true; } | fails_with 1 "$1" timeout 100 rnicpi fabric check -
}

# Four small files, each of which includes the next a hundred times.
limits_all_files_together()
{
	local level

	for level in 1 2 3; do
		printf "include \"$((level + 1))\" # %d\n" {1..100} >"$scratch/$level"
	done
	printf '# %d\n' {1..10000} >"$scratch/4"
	fails_with 1 'more than 4194304 lines' timeout 100 rnicpi fabric check "$scratch/1"
}

# What dot itself makes of the picture: its text, a line each.
drawn_text()
{
	rnicpi fabric draw "$1" | dot -Tjson 2>"$scratch/err" >"$scratch/picture"
	equal "$(<"$scratch/err")" ''
	jq -r '.. | select(.op? == "T").text' "$scratch/picture" >"$scratch/text"
}

draws_a_file()
{
	drawn_text dump.topo
	equal "$(jq -c '[.objects, .edges | length]' "$scratch/picture")" '[4,5]'
	grep -xF 'café "north" #1 lid 9' "$scratch/text"
	grep -x 'LID 2, 10' "$scratch/text"
	grep -x 12xFDR10 "$scratch/text"
}

draws_text_as_text()
{
	local plain='"]; x -- y [a="<b>&amp; &#65; {p|q}'

	printf 'Ca 1 "node"\t# "%s"\nCa 1 "\\N\\"\nCa 1 "caf\xe9\e"\n' "$plain" >"$scratch/f"
	drawn_text "$scratch/f"
	diff "$scratch/text" <(printf '%s\n' node "$plain" '\x5cN\x5c' 'caf\xe9\x1b')
}

survives_fuzzing()
{
	build build/guest/tests/topology-fuzz
	mkdir "$scratch/corpus"
	cp ./*.topo ./*.net ./*.listing "$scratch/corpus"
	"$top/build/guest/tests/topology-fuzz" -seed=1 -runs=20000 -artifact_prefix="$scratch/" \
		-dict="$samples/words.dict" "$scratch/corpus" 2>&1 | tail -n 40 | tee "$scratch/log"
	grep '^Done 20000 runs' "$scratch/log"
}

check "a dump reads back as it is" silently same_after cat
variant "CRLF" 's/$/\r/'
check "CR alone" silently same_after tr '\n' '\r'
variant "a byte order mark" '1,3d; 4s/^/\xef\xbb\xbf/'
variant "spaces for tabs" 's/\t/   /g'
variant "no-break spaces" 's/\t/\xc2\xa0/g; s/^/\xc2\xa0/'
variant "no blanks" 's/ ?\t+//g; s/# /#/'
variant "blanks everywhere" 's/^/  /; s/[][()=]/ & /g; s/([0-9]x)([A-Z])/\1 \2/; s/$/ \t/'
variant "blank lines anywhere" 'G'
variant "any case" 's/^(Sw|Ca|vend|[a-z]+guid)|mtu|lmc|length|0x[0-9a-f]+/\U&/g; s/x[A-Z]DR/\L&/'
variant "Hca for Ca" 's/^Ca/Hca/'
variant "cables listed from one end" '/^\[[0-9]+\]\t"H/d; /^\[[36]\]/d'
variant "the masks of ibnetdiscover -f" 's/[0-9]x[A-Z]+[0-9]*/& s=0 w=2 v=4/'
variant "the chassis of ibnetdiscover -g" '3i Chassis 1 (guid 0x2aa000000000003)\nHostname: r1
	22i Non-Chassis Nodes
	s/\[12\]/&[ext 4]/; s/^s[a-z]+guid.*/&\t# Chassis 1 (r1)/'
check "log lines are skipped, with one warning" skips_log_lines
check "an ibsim file" reads_ibsim
check "included files" includes_files
check "XDR" rate 4xXDR 4xXDR
check "an unknown speed is the default" rate '1x???' 1xEDR unknown
check "an unknown width is the default" rate '??QDR' 4xQDR unknown
check "prose is no rate" rate 'one of 2x spares, 0xbad ???' 4xEDR
check "other units of length" rate '4xSDR length=1.5km' '4xSDR length=1500m'
check "ends that differ get the lower values" takes_the_lower_end
check "made-up GUIDs avoid the file's" avoids_given_guids
check "a router's subnets get prefixes that the file has not used" gives_prefixes

bad 3 'port 1 of "s" is used twice' 'Switch 4 "s"\n[1] "s"[2]\n[1] "s"[2]\n'
bad 4 'port 1 of "s" is used twice*"a"?1? at */f:2' 'Ca 1 "a"\n[1] "s"\nCa 1 "b"\n[1] "s"\nSwitch 4 "s"'
bad 4 'port 1 of "a" is used twice*f:2' 'Switch 4 "s"\n[1] "a"\nCa 1 "a"\n[1] "s"[2]\n'
bad 2 '"s" has no port 5' 'Switch 4 "s"\r\n[5] "s"[1]\r\n'
bad 2 '"s" has no port 0' 'Switch 4 "s"\n[0] "s"[1]\n'
bad 2 '"a" has no port 2' 'Switch 4 "s"\n[1] "a"[2]\nCa 1 "a"\n'
bad 2 'has no port 4294967298' 'Switch 4 "s"\n[1] "s"[4294967298]\n'
bad 2 'its own peer' 'Switch 4 "s"\n[1] "s"[1]\n'
bad 2 '"S" is not defined' 'Switch 4 "s"\n[1] "S"[2]\n'
bad 3 'name "s" is repeated*f:1' 'Switch 4 "s"\n\nCa 1 "s"\n'
bad 3 'GUID 0x7 is repeated*f:1' 'caguid=0x7\nCa 1 "a"\nswitchguid=0x7\nSwitch 1 "s"\n'
bad 4 'GUID 0x7 is repeated' 'caguid=0x7\nCa 1 "a"\nCa 1 "b"\n[1](7) "a"\n'
bad 4 'GUID 0x8 is repeated' 'caguid=0x8\nCa 2 "a"\n[1](8) "a"[2]\n[2](8) "a"[1]\n'
bad 1 'cannot be zero' 'caguid=0x0\nCa 1 "a"\n'
bad 1 '16 hexadecimal digits' 'caguid=0x11112222333344445\nCa 1 "a"\n'
bad 1 'up to 0xffff ' 'devid=0x10000\nCa 1 "a"\n'
bad 1 'no node' ''
bad 1 'no node' '# only\n# comments\n'
bad 2 'prefix= needs' 'Switch 4 "s"\n[1] "s"[2] # prefix=fec0::1\n'
bad 3 'has the prefix fec0:: already*f:2' \
	'Switch 4 "s"\n[1] "s"[2] # prefix=fec0::\n[3] "s"[4] # prefix=fec1::\n'
bad 3 'prefix fec0:: is repeated*f:2' \
	'Rt 2 "r"\n[1] "a" # prefix=fec0::\n[2] "b" # prefix=FEC0::/64\nCa 1 "a"\nCa 1 "b"\n'
bad 1 '1 to 254 ports' 'Switch 255 "s"\n'
bad 1 'the number of ports' 'Switch "s"\n'
bad 1 "node's name, in straight" 'Switch 4 “s”\n'
bad 1 "after the node's name" 'Switch 4 "s" 7\n'
bad 2 "'Swtich' is no type" 'Ca 1 "a"\nSwtich 4 "s"\n'
bad 1 'a name must have 1 to 64 bytes' 'Ca 1 "%065d"\n'
bad 1 'description has at most 64' 'Ca 1 "a" # "%065d"\n'
bad 1 'closing quote' 'Ca 1 "a" # "cut sho'
bad 1 'line above it' '[1] "a"\nCa 1 "a"\n'
bad 3 'line above it' 'Ca 2 "a"\ncaguid=0x5\n[1] "a"[2]\n'
bad 2 "port's number" 'Switch 4 "s"\n[l] "s"[2]\n'
bad 2 "port's number" 'Switch 4 "s"\n[1 "s"[2]\n'
bad 2 'must start with' 'Switch 4 "s"\n1] "s"[2]\n'
bad 2 "peer's name" 'Switch 4 "s"\n[1] s[2]\n'
bad 2 "unexpected '2'" 'Switch 4 "s"\n[3] "s" 2\n'
bad 2 "speed 'QRD'" 'Switch 4 "s"\n[1] "s"[2] # "s" lid 1 4xQRD\n'
bad 2 "width of '3xQDR'" 'Switch 4 "s"\n[1] "s"[2] # 3xQDR\n'
bad 2 'mask from 1 to 31' 'Switch 4 "s"\n[1] "s"[2] w=32\n'
bad 2 'mtu=256' 'Switch 4 "s"\n[1] "s"[2] # 4xQDR mtu=1500\n'
bad 2 'length= needs' 'Switch 4 "s"\n[1] "s"[2] # 4xQDR length=1,5m\n'
bad 2 'up to 20000km' 'Switch 4 "s"\n[1] "s"[2] # 4xQDR length=20001km\n'
bad 1 'LID 49152' 'Switch 4 "s" # "s" base port 0 lid 49152 lmc 0\n'
bad 2 'LMC 8' 'Ca 2 "a"\n[1] "a"[2] # lid 1 lmc 8\n'
bad 3 'LIDs of a subnet, at LMC 7' 'Ca 254 "a"\nCa 254 "b"\n[1] "a" # lid 128 lmc 7\n'
bad 1 'a cycle' 'include "f"\n'
bad 2 'cannot open nosuch' '\ninclude "nosuch"\n'
bad 1 'modules and aliases' 'module="m"\n'
bad 1 'longer than' '%070000d'
check "UTF-16 is refused" refuses_utf16 UTF-16
check "big-endian UTF-16 is refused" refuses_utf16 UTF-16BE
check "the limit on LIDs" limit '49151 LIDs' 49151 'Ca 1 "%g"'
check "the limit on switches" limit '8192 switches' 8192 'Switch 1 "%g"'
check "the limit on routers" limit '256 routers' 256 'Rt 1 "%g"'
check "the limit on ports" limit '1048576 ports' 4112 'Switch 254 "%g"'

check "endless short lines are refused" endless 'more than 4194304 lines' y
check "endless long lines are refused" endless 'larger than 256 MiB' "#$(printf %01000d 0)"
check "included files count towards the size" limits_all_files_together
check "dot draws a file" draws_a_file
check "dot takes names as text" draws_text_as_text
check "the parser survives fuzzing" survives_fuzzing
finish
