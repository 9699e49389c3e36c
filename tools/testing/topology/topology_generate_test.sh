#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi fabric generate.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/topology/lib.sh
. "$(dirname "$0")/lib.sh"

# measures SHAPE ARGUMENT...: see measure.py. The parser must also take it as it is.
measures()
{
	rnicpi fabric generate "${@:2}" >"$scratch/made"
	rnicpi fabric check "$scratch/made" | cmp - "$scratch/made"
	equal "$(grep -m 2 -oP '^Ca\t1 "\K\w+' "$scratch/made" | xargs)" 'hca0 hca1'
	equal "$(./measure.py <"$scratch/made")" "$1"
}

# shape 'ARGUMENT...' SHAPE
shape()
{
	# shellcheck disable=SC2086
	check "$1" measures "$2" $1
}

numbers_a_ring()
{
	rnicpi fabric generate ring 5 --adapters 2 --link 1xddr >"$scratch/made"
	equal "$(grep -P -A 4 '^Switch\t4 "switch2"' "$scratch/made" |
		grep -oP '^\[\d\]\t"\w+"\[\d\]' | tr -d '\t"' | xargs)" \
		'[1]switch3[2] [2]switch1[1] [3]hca1[1] [4]hca5[1]'
	equal "$(grep '^\[' "$scratch/made" | grep -oE '[^ ]+$' | uniq)" 1xDDR
}

# Every size has its own rounding, and a mistake uses a port twice or leaves a leaf bare.
makes_every_small_tree()
{
	local count

	for count in {2..54}; do
		rnicpi fabric generate fat-tree "$count" --radix 6 | rnicpi fabric check - |
			./measure.py >"$scratch/shape"
		grep -P "^$count hca, \d+ leaf hca:[1-3](/[23])? spine:\d, [^/]* far (\d) farthest \2$" \
			"$scratch/shape"
	done
}

# misuse REGEX ARGUMENT...
misuse()
{
	check "refused: ${*:2}" refused 2 "$1" rnicpi fabric generate "${@:2}"
}

shape 'star 254' '254 hca, 1 switch hca:254, far 2 farthest 2'
shape 'ring 2' '2 hca, 2 switch hca:1 switch:2, far 3 farthest 3'
shape 'ring 9 --adapters 3' '27 hca, 9 switch hca:3 switch:2, far 6 farthest 6'
shape 'torus 4x3' '12 hca, 12 switch hca:1 switch:4, far 5 farthest 5'
shape 'torus 1x4' '4 hca, 4 switch hca:1 switch:2, far 4 farthest 4'
shape 'torus 2x5x6 --adapters 2' '120 hca, 60 switch hca:2 switch:6, far 8 farthest 8'
shape 'fat-tree 2' '2 hca, 2 leaf hca:1 spine:2, 2 spine leaf:2, far 4 farthest 4'
shape 'fat-tree 648' '648 hca, 36 leaf hca:18 spine:18, 18 spine leaf:36, far 4 farthest 4'
shape 'fat-tree 650' '650 hca, 39 leaf hca:16/17 spine:17, 51 spine core:14 leaf:13, 34 core spine:21, far 6 farthest 6'
shape 'fat-tree 16 --radix 4' '16 hca, 8 leaf hca:2 spine:2, 8 spine core:2 leaf:2, 4 core spine:4, far 6 farthest 6'
shape 'fat-tree 43904' '43904 hca, 1568 leaf hca:28 spine:28, 1568 spine core:28 leaf:28, 784 core spine:56, far 6 farthest 6'
check "a ring's ports and rate" numbers_a_ring
check "every tree of radix 6" makes_every_small_tree

misuse 'a shape and its size' star
misuse "unknown shape 'mesh'" mesh 4
misuse 'from 1 to 254' star 255
misuse 'three levels' fat-tree 55 --radix 6
misuse '49151 LIDs' fat-tree 49151
misuse '49151 LIDs' ring 8192 --adapters 5
misuse '8192 switches' torus 8192x8192x8192
misuse '254 ports' ring 2 --adapters 253
misuse 'XxY' torus 4
misuse 'XxY' torus 2x2x2x2
misuse 'for a fat tree' ring 4 --radix 8
misuse 'for a ring' star 4 --adapters 2
misuse 'such as 4xQDR' star 4 --link 4x
finish
