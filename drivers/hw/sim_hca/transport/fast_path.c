// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The transport's work for a packet is compiled as one unit, so that the few functions
 * marked __flatten make no call for it. In an emulated guest that is worth 5% of the
 * rate of 64-byte WRITEs.
 */
#include "qp.c"
#include "requester.c"
#include "completer.c"
#include "receive.c"
#include "responder.c"
#include "execute.c"
#include "reply.c"
