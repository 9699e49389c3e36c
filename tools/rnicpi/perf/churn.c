// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The test of connections: each gets a new QP on both sides, and is closed before the next. */
#include "perf.h"

static struct rnicpi_cm_event expect(const struct perf_side *side, struct rnicpi_cm *cm,
				     enum rnicpi_cm_event_type type)
{
	struct rnicpi_cm_event event;

	perf_require(side, !rnicpi_cm_get_event(cm, -1, &event), "read an event");
	if (event.error)
		die("%s: a connection failed: %s", side->context->attr.name, event.why);
	if (event.type != type)
		die("%s: the event is %s, not %s", side->context->attr.name,
		    rnicpi_cm_event_str(event.type), rnicpi_cm_event_str(type));
	return event;
}

static struct rnicpi_qp *attach_new_qp(const struct perf_side *side, struct rnicpi_cm *cm,
				       uint32_t id)
{
	const struct rnicpi_qp_init init = {
		.send_cq = side->init.send_cq,
		.recv_cq = side->init.recv_cq,
		.cap = side->init.cap,
		.type = RNICPI_QP_RC,
	};
	struct rnicpi_qp *qp = rnicpi_create_qp(side->init.pd, &init);

	perf_require(side, qp && !rnicpi_cm_attach_qp(cm, id, qp), "make a QP");
	return qp;
}

static void finish(const struct perf_side *side, struct rnicpi_cm *cm, uint32_t id,
		   struct rnicpi_qp *qp)
{
	expect(side, cm, RNICPI_CM_EVENT_DISCONNECTED);
	perf_require(side, !rnicpi_destroy_qp(qp) && !rnicpi_cm_destroy(cm, id), "clean up");
}

static void connect_once(const struct perf_side *side, struct rnicpi_cm *cm,
			 const struct rnicpi_cm_addr *source, const struct rnicpi_cm_addr *peer)
{
	struct rnicpi_qp *qp;
	uint32_t id = 0;

	perf_require(side, !rnicpi_cm_create(cm, RNICPI_CM_SPACE_TCP, 0, 0, &id) &&
		     !rnicpi_cm_bind(cm, id, source) && !rnicpi_cm_resolve(cm, id, peer, 0),
		     "resolve");
	expect(side, cm, RNICPI_CM_EVENT_RESOLVED);
	qp = attach_new_qp(side, cm, id);
	perf_require(side, !rnicpi_cm_connect(cm, id, NULL), "connect");
	expect(side, cm, RNICPI_CM_EVENT_ESTABLISHED);
	perf_require(side, !rnicpi_cm_disconnect(cm, id), "disconnect");
	finish(side, cm, id, qp);
}

void perf_churn(struct perf_side *side, uint16_t port, struct perf_result *result)
{
	const struct perf_settings *settings = side->settings;
	uint64_t allowed = settings->duration * result->cycles_per_second, start;
	struct rnicpi_cm *cm = rnicpi_cm_open();
	struct rnicpi_cm_addr source, peer;

	perf_require(side, cm &&
		     !rnicpi_cm_parse_addr(perf_address_text(&settings->local), 0, &source) &&
		     !rnicpi_cm_parse_addr(perf_address_text(&settings->peer), port, &peer),
		     "find the addresses");
	start = cycles();
	do {
		connect_once(side, cm, &source, &peer);
		result->cycles = cycles() - start;
	} while (++result->operations < settings->iterations &&
		 (!allowed || result->cycles < allowed));
	rnicpi_cm_close(cm);
}

/* The initiator ends this process. */
void perf_serve_churn(struct perf_side *side, struct rnicpi_listener *listener)
{
	struct rnicpi_cm *cm = rnicpi_cm_open();

	perf_require(side, cm, "open a channel");
	for (;;) {
		uint32_t id = expect(side, listener->cm, RNICPI_CM_EVENT_REQUEST).id;
		struct rnicpi_qp *qp;

		perf_require(side, !rnicpi_cm_assign(listener->cm, id, cm, 0), "move an ID");
		qp = attach_new_qp(side, cm, id);
		perf_require(side, !rnicpi_cm_accept(cm, id, NULL), "accept");
		expect(side, cm, RNICPI_CM_EVENT_ESTABLISHED);
		finish(side, cm, id, qp);
	}
}
