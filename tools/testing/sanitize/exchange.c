// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * exchange [overrun]: sends one message from sim0 to sim1, by the ibv_wr_* calls,
 * and frees everything. With an argument it also reads past its buffer.
 */
#include <stdio.h>
#include <string.h>

#include "lib/stock/end.h"

static const char text[] = "exchanged";

int main(int argc, __attribute__((unused)) char **argv)
{
	struct ibv_qp_ex *sender;
	struct end near, far;

	end_open(&near, "sim0");
	end_open(&far, "sim1");
	end_add_qp(&near, IBV_QPT_RC, IBV_QP_EX_WITH_SEND);
	end_add_qp(&far, IBV_QPT_RC, 0);
	ends_connect(&near, &far);
	end_post_recv(&far);

	memcpy(near.buffer, text, sizeof(text));
	sender = ibv_qp_to_qp_ex(near.qp);
	ibv_wr_start(sender);
	sender->wr_id = 0;
	sender->wr_flags = 0;
	ibv_wr_send(sender);
	ibv_wr_set_sge(sender, near.mr->lkey, (uintptr_t)near.buffer, sizeof(text));
	MUST(!ibv_wr_complete(sender));
	MUST(end_completion(&far).status == IBV_WC_SUCCESS);
	puts(far.buffer + (argc > 1 ? BUFFER_SIZE : 0));

	end_close(&near);
	end_close(&far);
	return 0;
}
