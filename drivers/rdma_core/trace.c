// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The tracepoints, and the names that they record. A kernel without tracing uses neither.
 */
#include <rnicpi/provider.h>
#include <uapi/rnicpi/cm_defs.h>

#define WR(name) \
	[RNICPI_WR_##name] = #name
#define WC(name) \
	[RNICPI_WC_##name] = #name
#define CM(name) \
	[RNICPI_CM_##name] = #name
#define EVENT(name) \
	[RNICPI_EVENT_##name] = #name

/* A ring may hold any number. */
static const char *find_name(const char *const *names, size_t count, u32 value)
{
	return value < count && names[value] ? names[value] : "UNKNOWN";
}

static __maybe_unused const char *wr_opcode_name(u32 value)
{
	static const char *const names[] = {
		WR(WRITE), WR(WRITE_IMM), WR(SEND), WR(SEND_IMM), WR(READ), WR(COMPARE_SWAP),
		WR(FETCH_ADD), WR(LOCAL_INV), WR(BIND_MW), WR(SEND_INV), WR(ATOMIC_WRITE),
		WR(REG_MR),
	};

	return find_name(names, ARRAY_SIZE(names), value);
}

static __maybe_unused const char *wc_opcode_name(u32 value)
{
	static const char *const names[] = {
		WC(SEND), WC(WRITE), WC(READ), WC(COMPARE_SWAP), WC(FETCH_ADD), WC(BIND_MW),
		WC(LOCAL_INV), WC(ATOMIC_WRITE), WC(REG_MR), WC(RECV), WC(RECV_WRITE_IMM),
	};

	return find_name(names, ARRAY_SIZE(names), value);
}

static __maybe_unused const char *status_name(u32 value)
{
	static const char *const names[] = {
		WC(SUCCESS), WC(LOC_LEN_ERR), WC(LOC_QP_OP_ERR), WC(LOC_PROT_ERR),
		WC(WR_FLUSH_ERR), WC(MW_BIND_ERR), WC(BAD_RESP_ERR), WC(LOC_ACCESS_ERR),
		WC(REM_INV_REQ_ERR), WC(REM_ACCESS_ERR), WC(REM_OP_ERR), WC(RETRY_EXC_ERR),
		WC(RNR_RETRY_EXC_ERR),
	};

	return find_name(names, ARRAY_SIZE(names), value);
}

static __maybe_unused const char *cm_state_name(u32 value)
{
	static const char *const names[] = {
		CM(IDLE), CM(BOUND), CM(LISTENING), CM(RESOLVING), CM(RESOLVED), CM(REQUESTED),
		CM(CONNECTING), CM(ESTABLISHED), CM(DISCONNECTING), CM(CLOSED),
	};

	return find_name(names, ARRAY_SIZE(names), value);
}

static __maybe_unused const char *port_event_name(u32 value)
{
	static const char *const names[] = {
		EVENT(PORT_ACTIVE), EVENT(PORT_ERR), EVENT(LID_CHANGE), EVENT(PKEY_CHANGE),
		EVENT(SM_CHANGE), EVENT(CLIENT_REREGISTER), EVENT(GID_CHANGE),
	};

	return find_name(names, ARRAY_SIZE(names), value);
}

#define CREATE_TRACE_POINTS
#include <rnicpi/trace.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_post_send);
EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_post_recv);
EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_transmit);
EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_drop);
EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_complete);
EXPORT_TRACEPOINT_SYMBOL_GPL(rnicpi_qp_state);
