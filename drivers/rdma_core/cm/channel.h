/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the two files behind a connection channel share.
 */
#ifndef _RNICPI_CM_CHANNEL_H
#define _RNICPI_CM_CHANNEL_H

#include "cm.h"
#include "uapi/user.h"

/* channel.c */
int rnicpi_cmd_cm_create(struct rnicpi_call *call);
int rnicpi_cmd_cm_get_event(struct rnicpi_call *call);
int rnicpi_cmd_cm_next(struct rnicpi_call *call);
int rnicpi_cm_assign(struct rnicpi_call *call, struct cm_id *id);

/* commands.c */
long rnicpi_cm_ioctl(struct file *file, unsigned int number, unsigned long arg);

#endif /* _RNICPI_CM_CHANNEL_H */
