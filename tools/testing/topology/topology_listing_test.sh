#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reading what "ibnetdiscover -p" and iblinkinfo print. The three samples are of one fabric.
# Stages: host
# Needs: host
. "$(dirname "$0")/lib.sh"

# reads SAMPLE FILTER...
reads()
{
	"${@:2}" <"$1.listing" >"$scratch/f"
	capture 0 rnicpi fabric check "$scratch/f"
}

has_every_cable()
{
	reads ports cat
	equal "$(grep -c '^\[' "$scratch/out")" 16
	gives '^Switch\t10 "S-02726e0000000400"\t\t# "s" base port 0 lid 1 ' \
		'^\[1\]\t"H-02726e0000000102"\[2\]\(2726e0000000102\) \t\t# "a" lid 2 1xSDR$' \
		'^\[2\].*"b" lid 3 4xDDR$' '^\[3\]\t"R-02726e0000000301"\[1\].*"r" lid 4 8xQDR$' \
		'^\[4\]\t"H-02726e0000000501"\[1\]\(2726e0000000501\).*"c" lid 5 4xQDR$' \
		'^\[5\]\t"H-02726e0000000501"\[2\]\(2726e0000000502\).*"c" lid 6 4xFDR$' \
		'^\[6\].*"d" lid 7 2xHDR$' '^\[7\].*"e" lid 8 12xNDR$' \
		'^\[8\]\t"S-02726e0000000400"\[9\].* 4xEDR$' '^Rt\t1 '
}

# agrees SAMPLE FILTER...: with the first sample, and in silence. --line shows no router as one.
agrees()
{
	local types=

	[[ $1 != lines ]] || types='s/^Rt/Ca/; s/^rtguid/caguid/; s/"R-/"H-/'
	rnicpi fabric check ports.listing | sed "$types" >"$scratch/expected"
	reads "$@"
	diff "$scratch/expected" "$scratch/out"
	equal "$(<"$scratch/err")" ''
}

takes_any_order()
{
	reads ports sort -k3,3n
	rnicpi fabric check ports.listing | sort | diff - <(sort "$scratch/out")
}

# has REGEX SAMPLE SED_SCRIPT
has()
{
	reads "$2" sed -E "$3"
	gives "$1"
}

# Many adapters are never given a description of their own.
keeps_namesakes_apart()
{
	reads "$1" sed -E "s/([\"' ])[a-e]([\"':])/\1HCA-1\2/g"
	equal "$(grep -c '^Ca.*"HCA-1"$' "$scratch/out")" 5
}

# bad LINE CAUSE SAMPLE SED_SCRIPT
bad()
{
	check "$3 is refused at line $1: $2" is_refused "$@"
}

is_refused()
{
	sed -E "$4" "$3.listing" >"$scratch/f"
	fails_with 1 "/f:$1: .*$2" rnicpi fabric check "$scratch/f"
}

check "ibnetdiscover -p gives every cable" has_every_cable
check "iblinkinfo gives the same" agrees blocks cat
check "and so does iblinkinfo --line" agrees lines cat
for sample in ports blocks lines; do
	check "$sample: CRLF and a byte order mark" agrees $sample sed '1,2d; 3s/^/\xef\xbb\xbf/; s/$/\r/'
	check "$sample: tabs, and blank lines" agrees $sample sed -E 's/ +/\t/g; s/$/ /; G'
	check "$sample: no-break spaces" agrees $sample sed 's/ /\xc2\xa0/g'
	check "$sample: colours" agrees $sample sed -E '3,$ s/.*/\x1b[01;32m&\x1b[m\x1b[K/'
	check "$sample: adapters with one description" keeps_namesakes_apart $sample
done
check "the lines may be sorted" takes_any_order
check "a chassis's port numbers, -p's settings and remarks" agrees blocks \
	sed 's/\[  \]/[12]/g; s/Up)==>/Up) (HOQ:16 VL_Stall:7)==>/; s/" ( )$/" (Could be 12X )/'
check "FDR10" has '"r" lid 4 8xFDR10$' blocks 's/(8X +10.0 Gbps)/\1 (FDR10)/'
check "quotes and colons in a description" has '# "MF0;x:"y" #1:"$' blocks 's/([" ])b([":])/\1MF0;x:"y" #1:\2/'
check "no LIDs" has '^\[2\].*"b" lid 0 4xDDR$' blocks 's/[0-9]+( +[0-9]+\[)/0\1/g'
check "a peer that did not answer" has '^Switch\t10 ' blocks \
	's/\( +Down.*/( 4X 10.0 Gbps Initialize\/  LinkUp)==>      "Port not available"/'

bad 3 'ibnetdiscover -l, -H' ports '3s/.*/Ca\t : 0x0000000000000020 ports 2 devid 0x1 vendid 0x3c4d "a"/'
bad 3 'must be whole' ports '/^SW +1 +7/d'
bad 4 'must be whole' blocks '/^Switch/,/Down/d'
bad 3 'iblinkinfo -d' lines '/LinkUp/d'
bad 4 'listed twice.*f:3' ports 3p
bad 3 'needs a CA: or Router: line' blocks 3d
bad 3 'a GUID' ports '3s/0x[0-9a-f]+ //'
bad 3 "speed 'QRD'" ports '3s/NDR/QRD/'
bad 3 "'DESCRIPTION' - " ports "3s/ - 's.*//"
bad 3 'number is 1 to 254' lines '3s/ 1\[/ 255[/'
bad 3 'Gbps of a lane' lines '3s/106.25/3/'
bad 3 'expected ==>' lines '3s/\)==>.*//'
bad 4 'use iblinkinfo --line' blocks \
	's/[0-9]+( +[0-9]+\[)/0\1/g; /^Switch/,/Down/{H; /Down/{G; s/0400/0900/}}'
finish
