/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _SIM_FRAME_H
#define _SIM_FRAME_H

#include "packet.h"

#define SIM_LNH_BTH		2
#define SIM_LNH_GRH		3
#define SIM_GRH_VERSION		6
#define SIM_GRH_NEXT_HEADER	0x1b
#define SIM_BTH_SOLICITED	0x80
#define SIM_BTH_MIGRATED	0x40
#define SIM_BTH_ACK_REQUEST	BIT(31)
#define SIM_BTH_VARIANT_BYTE	4

/* frame.c */
void sim_frames_init(void);
u32 sim_frame_icrc(const u8 *frame, size_t size, bool has_grh);
u16 sim_frame_vcrc(const u8 *frame, size_t size);
void sim_frame_grh(const struct sim_packet *packet, struct ib_grh *grh);
void sim_frame_write(const struct sim_packet *packet, u8 vl, u8 *frame);
u8 *sim_frame_write_transport(const struct sim_packet *packet, u8 *bth);

/* parse.c */
bool sim_frame_read_transport(struct sim_packet *packet, struct rnicpi_soft_span *span,
			      const u8 *bth, size_t size);
int sim_frame_read(struct sim_packet *packet, struct rnicpi_soft_span *span, const u8 *frame,
		   size_t size);

#endif /* _SIM_FRAME_H */
