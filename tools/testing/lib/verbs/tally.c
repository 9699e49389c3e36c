// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "expect.h"
#include "lib/check.h"
#include "tally.h"

bool tally_one(struct tally *tally, struct rnicpi_cq *cq, struct rnicpi_wc *wc)
{
	if (!poll_one(cq, wc))
		return false;
	CHECK(wc->wr_id >= tally->next);
	CHECK(wc->wr_id < tally->posted);
	tally->next = wc->wr_id + 1;
	tally->successes += wc->status == RNICPI_WC_SUCCESS;
	tally->failures += wc->status != RNICPI_WC_SUCCESS && wc->status != RNICPI_WC_WR_FLUSH_ERR;
	return true;
}
