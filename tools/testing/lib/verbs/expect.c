// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <poll.h>
#include <string.h>

#include "expect.h"
#include "lib/check.h"

bool poll_one(struct rnicpi_cq *cq, struct rnicpi_wc *wc)
{
	int polled = rnicpi_poll_cq(cq, 1, wc);

	if (polled < 0)
		fail("polling gave %s", strerrorname_np(-polled));
	return polled;
}

struct rnicpi_wc next_wc(struct rnicpi_cq *cq)
{
	struct rnicpi_wc wc;

	WAIT_FOR(poll_one(cq, &wc));
	return wc;
}

struct rnicpi_wc spin_for_wc(struct rnicpi_cq *cq)
{
	struct rnicpi_wc wc;

	while (!poll_one(cq, &wc))
		;
	CHECK_EQ(RNICPI_WC_SUCCESS, wc.status);
	return wc;
}

static struct rnicpi_wc expect_qp_wc(struct rnicpi_cq *cq, struct rnicpi_qp *qp, uint64_t id,
				     uint32_t status)
{
	struct rnicpi_wc wc = next_wc(cq);

	if (wc.wr_id != id || wc.status != status)
		fail("request %llu completed with \"%s\", not request %llu with \"%s\" (%s)",
		     (unsigned long long)wc.wr_id, rnicpi_wc_status_str(wc.status),
		     (unsigned long long)id, rnicpi_wc_status_str(status),
		     qp ? qp_info(qp).why : "on some QP");
	if (qp) {
		CHECK_EQ(qp->qpn, wc.qpn);
		CHECK_EQ(qp->cookie, wc.qp_cookie);
	}
	return wc;
}

struct rnicpi_wc expect_wc(struct rnicpi_cq *cq, uint64_t id, uint32_t status)
{
	return expect_qp_wc(cq, NULL, id, status);
}

struct rnicpi_wc expect_send(struct endpoint *ep, uint64_t id, uint32_t status)
{
	struct rnicpi_wc wc = expect_qp_wc(ep->send_cq, ep->qp, id, status);

	CHECK(!(wc.opcode & RNICPI_WC_RECV));
	return wc;
}

struct rnicpi_wc expect_recv(struct endpoint *ep, uint64_t id, uint32_t status)
{
	struct rnicpi_wc wc = expect_qp_wc(ep->recv_cq, ep->qp, id, status);

	CHECK(wc.opcode & RNICPI_WC_RECV);
	return wc;
}

void expect_no_wc(struct rnicpi_cq *cq)
{
	struct rnicpi_wc wc;

	if (poll_one(cq, &wc))
		fail("request %llu completed, with \"%s\"", (unsigned long long)wc.wr_id,
		     rnicpi_wc_status_str(wc.status));
}

bool readable_within(int fd, uint64_t ns)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };

	CHECK(poll(&watch, 1, ns / NS_PER_MS) >= 0);
	return watch.revents & POLLIN;
}

void expect_event(struct rnicpi_context *context, uint32_t type, const void *object)
{
	struct rnicpi_async_event event;

	if (!readable_within(context->fd, PATIENCE_NS))
		fail("no event \"%s\" came", rnicpi_event_str(type));
	CHECK_OK(rnicpi_get_async_event(context, &event));
	rnicpi_ack_async_event(&event);
	if (event.type != type)
		fail("event \"%s\" came, not \"%s\"", rnicpi_event_str(event.type),
		     rnicpi_event_str(type));
	CHECK(!object || object == event.qp || object == event.cq || object == event.srq);
}

void expect_no_event(struct rnicpi_context *context)
{
	struct rnicpi_async_event event;

	if (!readable_within(context->fd, 0))
		return;
	CHECK_OK(rnicpi_get_async_event(context, &event));
	fail("event \"%s\" came", rnicpi_event_str(event.type));
}

struct rnicpi_qp_info qp_info(struct rnicpi_qp *qp)
{
	struct rnicpi_qp_info info;

	CHECK_OK(rnicpi_query_qp(qp, &info));
	return info;
}

void expect_state(struct rnicpi_qp *qp, uint32_t state)
{
	struct patience patience = { 0 };

	while (qp_info(qp).attr.state != state)
		if (!be_patient(&patience))
			fail("the QP is in %s, not %s", rnicpi_qp_state_str(qp_info(qp).attr.state),
			     rnicpi_qp_state_str(state));
}

void expect_why(struct rnicpi_qp *qp, const char *phrase)
{
	struct patience patience = { 0 };

	while (!strstr(qp_info(qp).why, phrase))
		if (!be_patient(&patience))
			fail("the QP says \"%s\", not \"%s\"", qp_info(qp).why, phrase);
}

static uint32_t find_counter(struct rnicpi_context *context, const char *name,
			     struct rnicpi_counter *entry)
{
	for (uint32_t i = 0; !rnicpi_query_counter(context, 1, i, entry); i++)
		if (!strcmp(entry->name, name))
			return i;
	fail("the port does not count %s", name);
}

void start_counting(struct endpoint *ep)
{
	struct rnicpi_counter entry;

	for (uint32_t i = 0; !rnicpi_query_counter(ep->context, 1, i, &entry); i++) {
		CHECK(i < MAX_COUNTERS);
		ep->counts_at_start[i] = entry.value;
	}
}

uint64_t counter(struct rnicpi_context *context, const char *name)
{
	struct rnicpi_counter entry;

	find_counter(context, name, &entry);
	return entry.value;
}

uint64_t counted(const struct endpoint *ep, const char *name)
{
	struct rnicpi_counter entry;
	uint32_t index = find_counter(ep->context, name, &entry);

	return entry.value - ep->counts_at_start[index];
}
