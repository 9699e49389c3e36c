#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The commands that the manual shows.
# Stages: interop interop-quick
# Needs: guest stock

AS_THE_GUEST_BOOTS=1
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

PAGES=("$PWD"/README.md "$PWD"/Documentation/README.md "$PWD"/Documentation/*/*.md)

# blocks KIND PAGE...
blocks()
{
	awk -v start="\`\`\`$1" '/^```/ { inside = $0 == start; next } inside' "${@:2}"
}

# A person is slower to type the next line than a server is to start.
let_it_start()
{
	local before now=

	until [[ ${before-none} == "$now" ]]; do
		before=$now
		sleep 2
		now=$(cut -d' ' -f14,15 "/proc/$!/stat")
	done
}

sudo()
{
	"$@"
}

restore()
{
	delete_hosts
	rmmod rnicpi_verbs_test rnicpi_ipoib rnicpi_sdp 2>/dev/null || true
	ip link delete eth0 2>/dev/null || true
	rnicpi fabric load - <<<"$first_fabric"
	rnicpi ipoib defaults on
}

follows()
{
	cd "$scratch"
	trap end_helpers EXIT
	if [[ $1 == */guides/wires.md ]]; then
		modprobe veth
		ip link add eth0 type veth peer eth1
	fi
	eval "$(blocks sh "$1" | sed 's/ &$/ \& let_it_start/')"
}

all_blocks_have_a_kind()
{
	awk '/^```/ && (inside = !inside) && !/^```(sh|bash|c|text|yaml)$/ || !inside && !last && /^    / {
		print FILENAME ":" FNR; failed = 1 } { last = $0 } END { exit failed }' "${PAGES[@]}"
}

host_commands_exist()
{
	local word

	blocks bash "${PAGES[@]}" >"$scratch/commands"
	make help | grep -oP '^make \K[a-z-]+|also: \K\w+' >"$scratch/targets"
	grep -oP '^(sudo )?make \K[a-z][a-z-]+' "$scratch/commands" >"$scratch/used"
	lacks -vxFf "$scratch/targets" "$scratch/used"
	grep -oP '\b(tools|userlib|samples)/[\w./-]+' "$scratch/commands" | while read -r word; do
		ls -d "$word"
	done
}

links_lead_somewhere()
{
	local page link file

	grep -oP '\]\(\K[^)]+' "${PAGES[@]}" | while IFS=: read -r page link; do
		file=${page%/*}/${link%%#*}
		[[ $link != '#'* ]] || file=$page
		test -e "$file" || { echo "$page: $link" && false; }
		[[ $link != *'#'* ]] || tr -d '`' <"$file" | grep -ixE "#+ $(sed 's/.*#//; s/-/\\W+/g' <<<"$link")" ||
			{ echo "$page: $link" && false; }
	done
}

demo_pulls_a_cable()
{
	tools/demo cluster | grep 'The pulled cable carried'
	test ! -e /run/rnicpi/cluster
}

first_fabric=$(rnicpi fabric dump)
check "every block says what it is" all_blocks_have_a_kind
check "the host's commands exist" host_commands_exist
check "links lead somewhere" links_lead_somewhere
check "the demo pulls a cable under a job" demo_pulls_a_cable
check "the README has commands to follow" test -n "$(blocks sh README.md)"
for page in "${PAGES[@]}"; do
	[[ -z $(blocks sh "$page") ]] || check "${page#"$PWD"/}" follows "$page"
done
finish
