/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The interface between the connection manager and a transport. The core's own
 * InfiniBand CM is one; a provider with RNICPI_PORT_CAP_OWN_CM brings another.
 *
 * One mutex guards all connections. The core holds it around every op, and a
 * transport takes it around its own reports.
 */
#ifndef _RNICPI_CM_PROVIDER_H
#define _RNICPI_CM_PROVIDER_H

#include <rnicpi/cm.h>

struct net_device;

/**
 * struct rnicpi_cm_end - an ID, as its transport sees it
 * @id: what its consumer sees
 * @transport: the transport's own
 * @qp: the connected QP, in INIT until the transport moves it on; NULL once it
 *	is destroyed, and for datagrams
 * @qpn: its number
 * @qkey: a datagram QP's Q_Key
 * @peer_qpn: the transport fills in this and the rest, where they mean something
 * @peer_qkey: the Q_Key of the peer's datagram QP
 * @path_mtu: in bytes
 * @av: the way to the peer
 * @peer: the peer's parameters and private data, for the next event
 * @reject_reason: &enum rnicpi_cm_reject_reason, for the next event
 */
struct rnicpi_cm_end {
	struct rnicpi_cm_id id;
	void *transport;
	struct rnicpi_qp *qp;
	u32 qpn;
	u32 qkey;
	u32 peer_qpn;
	u32 peer_qkey;
	u32 path_mtu;
	struct rnicpi_ah_attr av;
	struct rnicpi_cm_params peer;
	u32 reject_reason;
};

/**
 * struct rnicpi_cm_ops - how a transport makes connections
 * @has_netdev: say whether this interface's addresses belong to the port. It is
 *	called under RCU, and must not sleep. A device on an interface needs none.
 * @listen: take the listener's requests on this device, or return 0 and ignore a
 *	listener that is not for it. Optional, with @unlisten.
 * @unlisten: undo that
 * @resolve: find the path to a neighbour with this link-layer address, then call
 *	rnicpi_cm_report_resolved() or rnicpi_cm_report_end(). Without this op
 *	the core looks for no neighbour, and allows gateways.
 * @connect: start connecting. The parameters are checked, with all defaults but
 *	the QP's timeout filled in.
 * @accept: likewise, for a request
 * @reject: refuse a request
 * @load_alt_path: offer the path of @route, or if that is NULL find one, and have the
 *	answer raise the event. Optional.
 * @disconnect: start ending an established connection
 * @release: let go of the ID, in any state, and report nothing more about it
 *
 * An op that fails has changed nothing, and gives its reason to rnicpi_cm_refuse().
 * The transport must bound connecting and accepting by the parameters' time-out.
 */
struct rnicpi_cm_ops {
	bool (*has_netdev)(struct rnicpi_device *device, u32 port, const struct net_device *netdev);
	int (*listen)(struct rnicpi_device *device, struct rnicpi_cm_end *listener);
	void (*unlisten)(struct rnicpi_device *device, struct rnicpi_cm_end *listener);
	int (*resolve)(struct rnicpi_cm_end *end, const u8 *neighbour, u32 timeout_ms);
	int (*connect)(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
	int (*accept)(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
	int (*reject)(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
	int (*load_alt_path)(struct rnicpi_cm_end *end, struct rnicpi_cm_end *route);
	void (*disconnect)(struct rnicpi_cm_end *end);
	void (*release)(struct rnicpi_cm_end *end);
};

void rnicpi_cm_lock(void);
void rnicpi_cm_unlock(void);

/* These want the mutex. */

__printf(3, 4) int rnicpi_cm_refuse(struct rnicpi_cm_end *end, int err, const char *format, ...);
struct rnicpi_cm_end *rnicpi_cm_report_request(struct rnicpi_cm_end *listener,
					       struct rnicpi_device *device, u32 port);
int rnicpi_cm_modify_qp(struct rnicpi_cm_end *end, const struct rnicpi_qp_attr *attr, u32 mask);
void rnicpi_cm_report_resolved(struct rnicpi_cm_end *end);
void rnicpi_cm_report_established(struct rnicpi_cm_end *end);
__printf(3, 4) void rnicpi_cm_report_end(struct rnicpi_cm_end *end, int err, const char *format,
					 ...);

#endif /* _RNICPI_CM_PROVIDER_H */
