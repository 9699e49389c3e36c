// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Calls whose verdict libibverbs or Linux gives for every adapter, or that adapters
 * agree on. It prints "VERDICT NAME" for each that ends otherwise on the device
 * that it is given. See verdicts_test.sh.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "lib/stock/end.h"

#define OK		0
/* Of a call that gives no errno, or a condition that does not hold. */
#define NO		(-1)
#define NOBODY		65534
#define PATIENCE_S	10
#define WRITABLE	IBV_ACCESS_LOCAL_WRITE
#define UNKNOWN_BIT	(1 << 15)
#define UNKNOWN_ATTR	(1 << 29)
#define PRIVILEGED_QKEY	0x80000001
#define EMPTY_GID	7
#define GROUP_LID	0xc001
#define OUR_VENDOR_ID	0x02726e

#define TO_INIT	(IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define TO_RTR	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
		 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define TO_RTS	(IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | \
		 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

/* A copy of a sound struct, with one member changed. */
#define WITH(sound, member, value)                 \
	({                                         \
		__auto_type changed = (sound);     \
						   \
		changed.member = (value);          \
		changed;                           \
	})

static struct ibv_device_attr limits;
static struct ibv_port_attr port;
static struct end end;
static bool is_roce;
static char *page;

static void expect(const char *name, int expected, int verdict)
{
	const char *text = verdict == NO ? "NO" : strerrorname_np(verdict);

	if (verdict != expected)
		printf("%s %s\n", verdict == OK ? "OK" : text, name);
	errno = 0;
}

/* Objects last until the program ends. */
static int made(const void *object)
{
	return object ? OK : errno ?: NO;
}

static int holds(bool condition)
{
	return condition ? OK : NO;
}

static int reg(void *addr, size_t length, uint64_t iova, unsigned int access)
{
	return made(ibv_reg_mr_iova2(end.pd, addr, length, iova, access));
}

static int reg_page(unsigned int access)
{
	return reg(page, 64, (uintptr_t)page, access);
}

static int rereg(int flags, void *addr, size_t length, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(end.pd, page, 64, WRITABLE);

	MUST(mr);
	return ibv_rereg_mr(mr, flags, end.pd, addr, length, access) ? errno ?: NO : OK;
}

static void regions(void)
{
	const int range = IBV_REREG_MR_CHANGE_TRANSLATION, rights = IBV_REREG_MR_CHANGE_ACCESS;
	char *constant = mmap(NULL, 64, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect("mr_iova_at_the_same_offset", OK, reg(page + 64, 64, 64, WRITABLE));
	expect("mr_iova_at_another_offset", EINVAL, reg(page + 64, 64, 0, WRITABLE));
	expect("mr_range_wraps", EINVAL, reg(page, SIZE_MAX, (uintptr_t)page, 0));
	expect("mr_unmapped", EFAULT, reg(NULL, 64, 0, 0));
	expect("mr_remote_write_alone", EINVAL, reg_page(IBV_ACCESS_REMOTE_WRITE));
	expect("mr_remote_atomic_alone", EINVAL, reg_page(IBV_ACCESS_REMOTE_ATOMIC));
	expect("mr_unknown_flag", EINVAL, reg_page(UNKNOWN_BIT));
	expect("mr_optional_flags", OK, reg_page(IBV_ACCESS_OPTIONAL_RANGE));
	expect("mr_huge_page_hint", OK, reg_page(IBV_ACCESS_HUGETLB));
	expect("mr_constant_for_reading", OK, reg(constant, 64, 0, IBV_ACCESS_REMOTE_READ));
	expect("mr_constant_for_writing", EFAULT, reg(constant, 64, 0, WRITABLE));
	expect("mr_constant_for_windows", EFAULT, reg(constant, 64, 0, IBV_ACCESS_MW_BIND));

	expect("rereg_range", OK, rereg(range, page, 128, 0));
	expect("rereg_no_length", EINVAL, rereg(range, page, 0, 0));
	expect("rereg_no_address", EINVAL, rereg(range, NULL, 64, 0));
	expect("rereg_stray_access", EINVAL, rereg(range, page, 64, WRITABLE));
	expect("rereg_unknown_change", EINVAL, rereg(UNKNOWN_BIT, NULL, 0, 0));
	expect("rereg_no_change", EINVAL, rereg(0, NULL, 0, 0));
	expect("rereg_unknown_flag", EINVAL, rereg(rights, NULL, 0, UNKNOWN_BIT));
	expect("rereg_remote_write_alone", EINVAL, rereg(rights, NULL, 0, IBV_ACCESS_REMOTE_WRITE));
	expect("mw_unknown_type", EINVAL, made(ibv_alloc_mw(end.pd, IBV_MW_TYPE_2 + 1)));
}

static int create_cq(int entries, int vector)
{
	return made(ibv_create_cq(end.context, entries, NULL, NULL, vector));
}

static struct ibv_srq *new_srq(uint32_t max_wr, uint32_t max_sge)
{
	return ibv_create_srq(end.pd, &(struct ibv_srq_init_attr){ .attr = { max_wr, max_sge } });
}

static void queues(void)
{
	int vectors = end.context->num_comp_vectors;
	struct ibv_srq_attr too_high = { .srq_limit = 100 };

	expect("cq_last_vector", OK, create_cq(1, vectors - 1));
	expect("cq_vector_too_high", EINVAL, create_cq(1, vectors));
	expect("cq_negative_vector", EINVAL, create_cq(1, -1));
	expect("cq_empty", EINVAL, create_cq(0, 0));
	expect("cq_too_deep", EINVAL, create_cq(limits.max_cqe + 1, 0));
	expect("cq_resized_to_nothing", EINVAL, ibv_resize_cq(end.cq, 0));
	expect("srq_empty", EINVAL, made(new_srq(0, 1)));
	expect("srq_too_deep", EINVAL, made(new_srq(limits.max_srq_wr + 1, 1)));
	expect("srq_too_many_sges", EINVAL, made(new_srq(1, limits.max_srq_sge + 1)));
	expect("srq_limit_too_high", EINVAL,
	       ibv_modify_srq(new_srq(4, 1), &too_high, IBV_SRQ_LIMIT));
}

static struct ibv_qp_init_attr sound_init(enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){
		.send_cq = end.cq,
		.recv_cq = end.cq,
		.cap = { 4, 4, 1, 1, 0 },
		.qp_type = type,
	};
}

static struct ibv_qp *new_qp(struct ibv_qp_init_attr init)
{
	return ibv_create_qp(end.pd, &init);
}

static void making_qps(void)
{
	struct ibv_qp_init_attr rc = sound_init(IBV_QPT_RC);

	expect("qp_for_management", EINVAL, made(new_qp(sound_init(1))));
	expect("qp_unknown_type", EINVAL, made(new_qp(sound_init(99))));
	expect("qp_raw_packet", EOPNOTSUPP, made(new_qp(sound_init(IBV_QPT_RAW_PACKET))));
	expect("qp_too_many_sges", EINVAL,
	       made(new_qp(WITH(rc, cap.max_send_sge, limits.max_sge + 1))));
	expect("qp_too_deep", EINVAL,
	       made(new_qp(WITH(rc, cap.max_recv_wr, limits.max_qp_wr + 1))));
}

/* It does for every transition, and connects a QP to itself. */
static struct ibv_qp_attr sound_attr(void)
{
	return (struct ibv_qp_attr){
		.ah_attr = end.address,
		.alt_ah_attr = end.address,
		.path_mtu = IBV_MTU_1024,
		.port_num = 1,
		.alt_port_num = 1,
		.qkey = QKEY,
		.timeout = 16,
		.retry_cnt = 7,
	};
}

static int move(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp_attr attr, int mask)
{
	attr.qp_state = state;
	attr.dest_qp_num = qp->qp_num;
	return ibv_modify_qp(qp, &attr, mask);
}

static struct ibv_qp *step_up(struct ibv_qp *qp, enum ibv_qp_state state)
{
	static const int masks[] = { 0, TO_INIT, TO_RTR, TO_RTS, IBV_QP_STATE };

	MUST(qp);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state; next++)
		MUST(!move(qp, next, sound_attr(), masks[next]));
	return qp;
}

static struct ibv_qp *rc_in(enum ibv_qp_state state)
{
	return step_up(new_qp(sound_init(IBV_QPT_RC)), state);
}

static int enter(enum ibv_qp_state state, struct ibv_qp_attr attr, int mask)
{
	return move(rc_in(state - 1), state, attr, mask);
}

static int ud_to_init(uint32_t qkey)
{
	return move(new_qp(sound_init(IBV_QPT_UD)), IBV_QPS_INIT, WITH(sound_attr(), qkey, qkey),
		    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
}

static void modifying_qps(void)
{
	const struct ibv_qp_attr sound = sound_attr();
	const int alternate = TO_RTR | IBV_QP_ALT_PATH;

	expect("init_port_0", EINVAL, enter(IBV_QPS_INIT, WITH(sound, port_num, 0), TO_INIT));
	expect("init_port_2", EINVAL, enter(IBV_QPS_INIT, WITH(sound, port_num, 2), TO_INIT));
	expect("init_lacks_an_attribute", EINVAL,
	       enter(IBV_QPS_INIT, sound, TO_INIT ^ IBV_QP_PORT));
	expect("init_surplus_attribute", EINVAL, enter(IBV_QPS_INIT, sound, TO_INIT | IBV_QP_QKEY));
	expect("init_with_capacities", EINVAL, enter(IBV_QPS_INIT, sound, TO_INIT | IBV_QP_CAP));
	expect("init_unknown_attribute", EOPNOTSUPP,
	       enter(IBV_QPS_INIT, sound, TO_INIT | UNKNOWN_ATTR));
	expect("init_relaxed_ordering", OK,
	       enter(IBV_QPS_INIT, WITH(sound, qp_access_flags, IBV_ACCESS_RELAXED_ORDERING),
		     TO_INIT));
	expect("init_flags_of_a_region", OK,
	       enter(IBV_QPS_INIT,
		     WITH(sound, qp_access_flags, IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB),
		     TO_INIT));
	expect("init_privileged_qkey", OK, ud_to_init(PRIVILEGED_QKEY));
	expect("reset_to_rtr", EINVAL, move(rc_in(IBV_QPS_RESET), IBV_QPS_RTR, sound, TO_RTR));
	expect("reset_to_error", EINVAL,
	       move(rc_in(IBV_QPS_RESET), IBV_QPS_ERR, sound, IBV_QP_STATE));
	expect("unknown_state", EINVAL,
	       move(rc_in(IBV_QPS_INIT), IBV_QPS_UNKNOWN, sound, IBV_QP_STATE));
	expect("unknown_current_state", EINVAL,
	       enter(IBV_QPS_RTS, WITH(sound, cur_qp_state, IBV_QPS_UNKNOWN),
		     TO_RTS | IBV_QP_CUR_STATE));
	expect("rtr_long_psn", OK, enter(IBV_QPS_RTR, WITH(sound, rq_psn, UINT32_MAX), TO_RTR));
	expect("rtr_mtu_too_large", EINVAL,
	       enter(IBV_QPS_RTR, WITH(sound, path_mtu, IBV_MTU_4096 + 1), TO_RTR));
	expect("rtr_alternate_path", is_roce ? EINVAL : OK, enter(IBV_QPS_RTR, sound, alternate));
	expect("rtr_alternate_ports_differ", EINVAL,
	       enter(IBV_QPS_RTR, WITH(sound, alt_port_num, 0), alternate));
	expect("rts_timeout_too_long", EINVAL,
	       enter(IBV_QPS_RTS, WITH(sound, timeout, 32), TO_RTS));
	expect("rts_too_many_reads", EINVAL,
	       enter(IBV_QPS_RTS, WITH(sound, max_rd_atomic, UINT8_MAX), TO_RTS));
}

/* A handle and a QP must have the same verdict. */
static void expect_address(const char *name, int expected, struct ibv_ah_attr address)
{
	char both[64];

	snprintf(both, sizeof(both), "ah_%s", name);
	expect(both, expected, made(ibv_create_ah(end.pd, &address)));
	snprintf(both, sizeof(both), "rtr_%s", name);
	expect(both, expected, enter(IBV_QPS_RTR, WITH(sound_attr(), ah_attr, address), TO_RTR));
}

/* From the port's global IPv6 address, to a network that has no route. */
static struct ibv_ah_attr unroutable(void)
{
	struct ibv_ah_attr address = end.address;

	do {
		MUST(!ibv_query_gid(end.context, 1, ++address.grh.sgid_index, &address.grh.dgid));
	} while (address.grh.dgid.raw[0] != 0x20);
	address.grh.dgid.raw[5]++;
	return address;
}

static int hop_limit_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(!ibv_query_qp(qp, &attr, IBV_QP_AV, &init));
	return attr.ah_attr.grh.hop_limit;
}

static int answer(struct ibv_grh grh)
{
	struct ibv_wc wc = { .wc_flags = IBV_WC_GRH, .slid = port.lid };
	struct ibv_ah_attr address;

	return ibv_init_ah_from_wc(end.context, 1, &wc, &grh, &address) ? errno ?: NO : OK;
}

static void addresses(void)
{
	const struct ibv_ah_attr sound = end.address;
	const struct ibv_grh grh = {
		.version_tclass_flow = htobe32(6 << 28),
		.next_hdr = is_roce ? 17 : 0x1b,
		.dgid = sound.grh.dgid,
	};

	expect_address("sound_address", OK, sound);
	expect_address("address_of_port_0", EINVAL, WITH(sound, port_num, 0));
	expect_address("address_of_port_2", EINVAL, WITH(sound, port_num, 2));
	expect_address("no_global_route", is_roce ? EINVAL : OK, WITH(sound, is_global, 0));
	expect_address("empty_gid", ENODATA, WITH(sound, grh.sgid_index, EMPTY_GID));
	if (port.gid_tbl_len <= UINT8_MAX)
		expect_address("gid_beyond_the_table", EINVAL,
			       WITH(sound, grh.sgid_index, port.gid_tbl_len));
	if (is_roce) {
		expect_address("from_ipv6_to_ipv4", EINVAL, WITH(sound, grh.sgid_index, 0));
		expect_address("no_route", ENETUNREACH, unroutable());
		expect_address("absent_host", ETIMEDOUT, WITH(sound, grh.dgid.raw[15], 99));
	}
	expect("hop_limit", OK, holds(hop_limit_of(rc_in(IBV_QPS_RTR)) == (is_roce ? 64 : 1)));
	expect("answer_to_a_peer", OK, answer(grh));
	expect("answer_to_a_group", EINVAL, answer(WITH(grh, dgid.raw[0], 0xff)));
	expect("answer_to_no_header", EPROTONOSUPPORT, answer((struct ibv_grh){}));
}

static void groups(void)
{
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 9 } };
	struct ibv_qp *qp = new_qp(sound_init(IBV_QPT_UD));

	expect("attach_rc", EINVAL, ibv_attach_mcast(rc_in(IBV_QPS_INIT), &group, GROUP_LID));
	expect("attach_unicast_gid", EINVAL,
	       ibv_attach_mcast(qp, &end.address.grh.dgid, GROUP_LID));
	if (!is_roce)
		expect("attach_unicast_lid", EINVAL, ibv_attach_mcast(qp, &group, 1));
	expect("detach_unattached", EINVAL, ibv_detach_mcast(qp, &group, GROUP_LID));
	expect("attach", OK, ibv_attach_mcast(qp, &group, GROUP_LID));
	expect("attach_again", OK, ibv_attach_mcast(qp, &group, GROUP_LID));
	expect("destroy_attached_qp", EBUSY, ibv_destroy_qp(qp));
	expect("detach", OK, ibv_detach_mcast(qp, &group, GROUP_LID));
	expect("detach_again", EINVAL, ibv_detach_mcast(qp, &group, GROUP_LID));
	MUST(!ibv_attach_mcast(qp, &group, GROUP_LID));
	expect("detach_another_lid", EINVAL, ibv_detach_mcast(qp, &group, GROUP_LID + 1));
	ibv_detach_mcast(qp, &group, GROUP_LID);
	/* rxe refuses the second detach, and Linux then cannot free the QP. */
	if (limits.vendor_id == OUR_VENDOR_ID) {
		for (int i = 0; i < 2; i++)
			MUST(!ibv_attach_mcast(qp, &group, GROUP_LID + i));
		for (int i = 0; i < 2; i++)
			ibv_detach_mcast(qp, &group, GROUP_LID + i);
	}
	expect("destroy_detached_qp", OK, ibv_destroy_qp(qp));
}

static void objects_in_use(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(end.context);
	struct ibv_pd *pd = ibv_alloc_pd(end.context);
	struct ibv_srq *srq = new_srq(4, 1);

	MUST(channel && ibv_create_cq(end.context, 1, NULL, channel, 0));
	MUST(pd && ibv_create_ah(pd, &end.address));
	MUST(srq && new_qp(WITH(sound_init(IBV_QPT_RC), srq, srq)));
	expect("destroy_channel_in_use", EBUSY, ibv_destroy_comp_channel(channel));
	expect("destroy_pd_of_a_handle", EBUSY, ibv_dealloc_pd(pd));
	expect("destroy_srq_in_use", EBUSY, ibv_destroy_srq(srq));
	expect("destroy_cq_in_use", EBUSY, ibv_destroy_cq(end.cq));
}

static struct ibv_port_attr port_now(void)
{
	struct ibv_port_attr attr;

	MUST(!ibv_query_port(end.context, 1, &attr));
	return attr;
}

static bool counts_a_wrong_qkey(void)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };
	time_t deadline = time(NULL) + PATIENCE_S;
	uint32_t before = port_now().qkey_viol_cntr;

	end_add_qp(&end, IBV_QPT_UD, 0);
	wr.wr.ud.ah = ibv_create_ah(end.pd, &end.address);
	wr.wr.ud.remote_qpn = end.qp->qp_num;
	wr.wr.ud.remote_qkey = QKEY + 1;
	MUST(end_run(&end, wr) == IBV_WC_SUCCESS);
	while (port_now().qkey_viol_cntr == before && time(NULL) < deadline)
		usleep(1000);
	return port_now().qkey_viol_cntr == before + 1;
}

static void queries(void)
{
	struct ibv_gid_entry entry;
	struct ibv_port_attr attr;
	union ibv_gid gid;
	__be16 pkey;

	expect("query_port_0", EINVAL, ibv_query_port(end.context, 0, &attr));
	expect("query_port_2", EINVAL, ibv_query_port(end.context, 2, &attr));
	expect("query_gid_beyond_the_table", NO,
	       ibv_query_gid(end.context, 1, port.gid_tbl_len, &gid));
	expect("query_pkey_beyond_the_table", NO,
	       ibv_query_pkey(end.context, 1, port.pkey_tbl_len, &pkey));
	expect("query_empty_gid", OK, ibv_query_gid(end.context, 1, EMPTY_GID, &gid));
	expect("query_empty_entry", ENODATA,
	       ibv_query_gid_ex(end.context, 1, EMPTY_GID, &entry, 0));
	expect("query_entry_of_port_2", EINVAL, ibv_query_gid_ex(end.context, 2, 0, &entry, 0));
	expect("query_entry_with_flags", EINVAL, ibv_query_gid_ex(end.context, 1, 0, &entry, 1));
	expect("query_table_with_no_room", EINVAL,
	       (int)-ibv_query_gid_table(end.context, &entry, 0, 0));
	expect("wrong_qkey_is_counted", OK, holds(counts_a_wrong_qkey()));
}

static void send_to_itself(struct ibv_qp *qp)
{
	struct ibv_send_wr *bad_send, send = { .opcode = IBV_WR_SEND };

	MUST(!ibv_post_send(qp, &send, &bad_send));
}

static void raise_completion_event(struct ibv_qp *qp)
{
	struct ibv_recv_wr *bad, wr = {};

	MUST(!ibv_post_recv(qp, &wr, &bad) && !ibv_req_notify_cq(qp->recv_cq, 0));
	send_to_itself(qp);
}

static void raise_srq_event(struct ibv_qp *qp)
{
	struct ibv_recv_wr *bad, wr = {};

	MUST(!ibv_post_srq_recv(qp->srq, &wr, &bad));
	MUST(!ibv_modify_srq(qp->srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	send_to_itself(qp);
}

/* No event is read, so the second is behind the first. */
static void expect_news(const char *edge, const char *sigio, int fd,
			void (*raise_event)(struct ibv_qp *qp), struct ibv_qp *qp)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	const struct timespec patience = { .tv_sec = PATIENCE_S };
	int epoll = epoll_create1(0);
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	MUST(!sigprocmask(SIG_BLOCK, &signals, NULL));
	MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	raise_event(qp);
	MUST(epoll_wait(epoll, &event, 1, PATIENCE_S * 1000) == 1);
	MUST(!fcntl(fd, F_SETOWN, getpid()) && !fcntl(fd, F_SETFL, O_ASYNC));
	raise_event(qp);
	expect(edge, OK, holds(epoll_wait(epoll, &event, 1, PATIENCE_S * 1000) == 1));
	expect(sigio, OK, holds(sigtimedwait(&signals, NULL, &patience) == SIGIO));
}

static void events(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(end.context);
	struct ibv_cq *cq = ibv_create_cq(end.context, 4, NULL, channel, 0);
	struct ibv_qp_init_attr rc = sound_init(IBV_QPT_RC);

	expect_news("completion_is_an_edge", "completion_is_a_signal", channel->fd,
		    raise_completion_event, step_up(new_qp(WITH(rc, recv_cq, cq)), IBV_QPS_RTS));
	expect_news("event_is_an_edge", "event_is_a_signal", end.context->async_fd, raise_srq_event,
		    step_up(new_qp(WITH(rc, srq, new_srq(4, 1))), IBV_QPS_RTS));
}

static void without_privilege(void)
{
	MUST(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 1, 1 }) && !setuid(NOBODY));
	expect("nobody_beyond_the_lock_limit", ENOMEM, reg_page(0));
	MUST(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
	expect("nobody_with_no_locked_memory", EPERM, reg_page(0));
	expect("nobody_privileged_qkey", EPERM, ud_to_init(PRIVILEGED_QKEY));
	expect("nobody_raw_packet", EPERM, made(new_qp(sound_init(IBV_QPT_RAW_PACKET))));
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	end_open(&end, argv[1]);
	page = mmap(NULL, 256, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(page != MAP_FAILED && !ibv_query_device(end.context, &limits));
	port = port_now();
	is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;

	regions();
	queues();
	making_qps();
	modifying_qps();
	addresses();
	groups();
	objects_in_use();
	queries();
	events();
	without_privilege();
	return 0;
}
