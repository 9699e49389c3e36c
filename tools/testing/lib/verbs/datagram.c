// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "datagram.h"
#include "expect.h"
#include "lib/check.h"
#include "post.h"

void send_datagram(struct endpoint *ep, const struct datagram *datagram)
{
	struct rnicpi_sge sge;
	struct rnicpi_send_wr wr =
		make_wr(ep, REQUEST(RNICPI_WR_SEND, .length = datagram->length), &sge);

	wr.ud.ah = datagram->ah ?: wr.ud.ah;
	wr.ud.qpn = datagram->qpn ?: wr.ud.qpn;
	wr.ud.qkey = datagram->qkey ?: wr.ud.qkey;
	CHECK_OK(rnicpi_post_send(ep->qp, &wr, NULL));
	expect_send(ep, 0, RNICPI_WC_SUCCESS);
}

struct rnicpi_gid group_gid(uint32_t number)
{
	struct rnicpi_gid gid = { { 0xff, 0x12 } };

	memcpy(gid.raw + sizeof(gid) - sizeof(number), &number, sizeof(number));
	return gid;
}
