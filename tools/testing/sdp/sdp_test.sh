#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Stock TCP programs between two hosts that drop all TCP, so that only SDP can carry them.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

keep_fabric
# A listener that serves TCP too would obey the firewall.
export ALWAYS_USE_SDP=1
SIZE=$((3 << 20))
sent=$(mktemp)
head -c $SIZE "$RNICPI_KERNEL_IMAGE" >"$sent"

block_tcp()
{
	for host in near far; do
		on $host nft 'add table inet block;
			add chain inet block in { type filter hook input priority 0; };
			add rule inet block in tcp flags & rst == 0 reject with tcp reset' || return
	done
}

# sdp_listens PORT
sdp_listens()
{
	[[ $(on far rnicpi show) =~ listening,\ [^\ ]*\ port\ $1, ]]
}

# serve PORT COMMAND...
serve()
{
	helper_on far server rnicpi sdp "${@:2}"
	eventually sdp_listens "$1"
}

call()
{
	on near timeout 120 rnicpi sdp "$@"
}

tcp_is_blocked()
{
	helper_on far server socat -u TCP-LISTEN:5001 STDOUT
	eventually has_socket far tcp 5001
	fails_with 1 'Connection refused' on near socat -u "$sent" TCP:$FAR:5001
}

# socats ADDRESS
socats()
{
	serve 5001 socat -u -b 131072 TCP6-LISTEN:5001,reuseaddr "CREATE:$scratch/arrived"
	carries $SIZE call socat -u -b 131072 "$sent" "TCP:$1:5001"
	server_succeeds
	cmp "$sent" "$scratch/arrived"
}

iperfs()
{
	serve 5201 iperf3 --server --one-off
	carries $SIZE call iperf3 --client $FAR --bytes 8M --json "$@" >"$scratch/report"
	server_succeeds
	holds '.end.sum_received.bytes > 4000000' <"$scratch/report"
}

serves_the_web()
{
	chmod 755 "$scratch"
	install -m 644 "$sent" "$scratch/large"
	echo small >"$scratch/small"
	cat >"$scratch/conf" <<-END
	daemon off; worker_processes 2; pid $scratch/pid; error_log stderr; events {}
	http { access_log off; sendfile on; tcp_nopush on; client_body_temp_path $scratch;
		proxy_temp_path $scratch; fastcgi_temp_path $scratch; uwsgi_temp_path $scratch;
		scgi_temp_path $scratch; server { listen 80; listen [::]:80; root $scratch; } }
	END
	serve 80 nginx -e stderr -c "$scratch/conf"
	call curl -fsS --noproxy '*' "http://$FAR/large" "http://[$FAR6]/large" | cmp - <(cat "$sent" "$sent")
	call wrk -t 2 -c 8 -d 2 --timeout 30 "http://$FAR/small" | tee "$scratch/report"
	call wrk -t 1 -c 4 -d 2 --timeout 30 -H 'Connection: close' "http://$FAR/small" |
		tee -a "$scratch/report"
	equal "$(grep -Ec '[1-9][0-9]+ requests in' "$scratch/report")" 2
	lacks -E 'Socket errors|Non-2xx' "$scratch/report"
	kill "$helper"
	server_succeeds
	equal "$(<"$scratch/server")" ''
}

copies_by_ssh()
{
	mkdir -p /run/sshd
	getent passwd sshd || echo sshd:x:65533:65534::/run/sshd:/bin/false >>/etc/passwd
	ssh-keygen -q -t ed25519 -N '' -f "$scratch/key"
	serve 22 "$(command -v sshd)" -D -e -f /dev/null -h "$scratch/key" -o StrictModes=no \
		-o "AuthorizedKeysFile=$scratch/key.pub" -o UsePAM=no -o 'Subsystem=sftp internal-sftp'
	carries $SIZE call scp -F /dev/null -i "$scratch/key" -o BatchMode=yes \
		-o StrictHostKeyChecking=no -o "UserKnownHostsFile=$scratch/known" \
		-o KexAlgorithms=curve25519-sha256 "$sent" "root@$FAR:$scratch/arrived"
	cmp "$sent" "$scratch/arrived"
}

static_nc_works()
{
	fails_with 1 'not a dynamic executable' ldd "$(command -v busybox)"
	serve 5001 --static busybox nc -l -p 5001 -e busybox sha1sum
	equal "$(call --static busybox nc $FAR 5001 <"$sent")" "$(sha1sum <"$sent")"
	server_succeeds
}

# qperf agrees on its tests by TCP, so this runs before that is blocked.
qperfs()
{
	helper_on far server qperf
	on near qperf $FAR --wait_server 30 --time 1 --unify_units sdp_lat sdp_bw | tee "$scratch/report"
	grep -E 'latency += +[1-9]' "$scratch/report"
	grep -E 'bw += +[1-9]' "$scratch/report"
}

restore()
{
	rnicpi link set sim0 up
	rnicpi link set sim0 clear
}

counts_zero_copies()
{
	on near rnicpi show --json | holds '.sdp_sockets | length == 1 and (.[0] |
		.state == "established" and .peer == {address: "'"$FAR"'", port: 5001} and
		.pid == '"$helper"' and .sent.zero_copied > 0 and .sent.copied > 0)'
}

# The byte counts are those of the socket's whole life.
show_lists_sockets()
{
	serve 5001 socat -u -b 1048576 TCP-LISTEN:5001,fork OPEN:/dev/null
	helper_on near client rnicpi sdp socat -u -b 1048576 /dev/zero TCP:$FAR:5001
	eventually counts_zero_copies
	on far rnicpi show | grep -E 'received +[1-9][0-9]* bytes copied, [1-9][0-9]* zero-copied'
	on far "${AS_NOBODY[@]}" rnicpi show --json | holds '.sdp_sockets == []'
}

survives_loss()
{
	local size

	head -c 500000 "$sent" >"$scratch/sent"
	for size in 131072 4000; do
		serve 5001 socat -u -b $size TCP-LISTEN:5001,reuseaddr "CREATE:$scratch/arrived"
		rnicpi link set sim0 loss 5%
		call socat -u -b $size "$scratch/sent" TCP:$FAR:5001
		server_succeeds
		cmp "$scratch/sent" "$scratch/arrived"
		restore
	done
	rnicpi show sim0 | grep -E 'retransmi[a-z_]* [1-9]'
}

# sdp_fields FILTER FIELD...
sdp_fields()
{
	local fields=("${@:2}")

	tshark -n -r "$scratch/pcap" -Y "$1" -T fields -E separator=, "${fields[@]/#/-einfiniband_sdp.}"
}

tshark_sees_sdp()
{
	serve 5001 socat -u TCP-LISTEN:5001,reuseaddr "CREATE:$scratch/arrived"
	rnicpi capture sim0 -w "$scratch/pcap" -- nsenter --net=/run/netns/near rnicpi sdp \
		socat -u STDIN TCP:$FAR:5001,sourceport=4321,linger=30 <<<'some text'
	server_succeeds
	equal "$(sdp_fields 'infiniband_sdp.hh.majv == 2' hh.{localport,src_ip,dst_ip} | uniq)" \
		"4321,::$NEAR,::$FAR"
	equal "$(sdp_fields 'infiniband_sdp.bsdh.len > 0' bsdh.{mid,len} | sort -u | xargs)" \
		'0x00,92 0x01,196 0x02,16 0xff,26'
}

is_receiving()
{
	on far rnicpi show | grep -E 'received +[1-9][0-9]* bytes'
}

# One end is writing, and the other has nothing to send.
a_pulled_cable_gives_errors()
{
	local server

	serve 5001 socat -d -u TCP-LISTEN:5001,reuseaddr,keepalive,keepidle=1,keepintvl=1,keepcnt=3 \
		OPEN:/dev/null
	server=$helper
	# That is TCP_USER_TIMEOUT.
	helper_on near client timeout 120 rnicpi sdp socat -u /dev/zero \
		TCP:$FAR:5001,setsockopt-int=6:18:4000
	eventually is_receiving
	rnicpi link set sim0 down
	exits 1 wait "$helper"
	grep 'Connection timed out' "$scratch/client"
	eventually grep 'Connection timed out' "$scratch/server"
	wait "$server" || true
}

modprobe rnicpi_sdp
add_hosts mode datagram
check 'qperf sdp_lat and sdp_bw, with no library' qperfs
block_tcp
check 'TCP is blocked' tcp_is_blocked
check 'socat, to a listener on IPv6' socats $FAR
check 'socat by IPv6' socats "[$FAR6]"
check 'iperf3' iperfs
check 'iperf3, reversed, in parallel and by sendfile' iperfs --reverse --parallel 3 --zerocopy
check 'nginx, with curl and wrk' serves_the_web
check 'OpenSSH copies a file' copies_by_ssh
check 'static busybox nc' static_nc_works
check 'show lists sockets and their bytes' show_lists_sockets
check 'data stays right under 5% loss' survives_loss
check 'tshark dissects SDP' tshark_sees_sdp
check 'a pulled cable gives errors to those who ask for them' a_pulled_cable_gives_errors
delete_hosts
check 'the module unloads' unload rnicpi_sdp
rm "$sent"
finish
