# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the tests whose TAP comes from "newcomer", in a guest. They start in a directory for it.
set -euo pipefail

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
unset MAKEFLAGS MAKELEVEL
"$top/tools/vm/prepare" packages dkms git ibverbs-providers ibverbs-utils iproute2 man-db pahole systemd
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
chmod 755 "$outside"
cd "$outside"
cp "$top/tools/testing/install/newcomer" "$top/tools/testing/lib/tap.sh" .

be_a_newcomer()
{
	"$top/tools/vm/run" --no-load --timeout 3400 ./newcomer "$@"
}
