/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For a provider's or a consumer's memory that is a program's doing, and may outlive its context.
 */
#ifndef _RNICPI_ACCOUNT_H
#define _RNICPI_ACCOUNT_H

#include <rnicpi/objects.h>

struct rnicpi_account *rnicpi_charge_owner(struct rnicpi_context *context, size_t bytes);
void rnicpi_uncharge_owner(struct rnicpi_account *account, size_t bytes);

#endif /* _RNICPI_ACCOUNT_H */
