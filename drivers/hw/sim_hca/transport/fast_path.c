// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A packet's whole way is compiled as one unit, so that the few functions marked
 * __flatten make no call for it. On an emulated CPU, calls would double its time.
 */
#include "qp.c"
#include "requester.c"
#include "completer.c"
#include "receive.c"
#include "responder.c"
#include "execute.c"
#include "reply.c"
#include "fabric/ib/forward.c"
#include "fabric/router/lookup.c"
#include "fabric/router/forward.c"
