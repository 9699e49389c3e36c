// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The one copy from the sender's pages to the receiver's.
 */
#include <linux/mm.h>

#include "internal.h"

/**
 * rnicpi_soft_span_address() - find the first byte of a span
 * @span: a span that is not empty
 *
 * Return: its kernel address, good to the end of that page or block.
 */
void *rnicpi_soft_span_address(const struct rnicpi_soft_span *span)
{
	u32 size = 1;

	return rnicpi_soft_span_at(span, 0, &size);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_span_address);

/*
 * Programs poll the end of a buffer. It is stored last, with release ordering,
 * and as a whole word where it is one.
 */
static __always_inline void copy_end(void *to, const void *from, u32 size)
{
	unsigned long end = (unsigned long)to + size;
	u32 width = 1;
	union {
		u64 word;
		u32 half;
	} last;

	if (size >= sizeof(u64) && IS_ALIGNED(end, sizeof(u64)))
		width = sizeof(u64);
	else if (size >= sizeof(u32) && IS_ALIGNED(end, sizeof(u32)))
		width = sizeof(u32);
	size -= width;
	memcpy(to, from, size);

	if (width == sizeof(u64)) {
		memcpy(&last.word, from + size, sizeof(last.word));
		smp_store_release((u64 *)(to + size), last.word); /* see above */
	} else if (width == sizeof(u32)) {
		memcpy(&last.half, from + size, sizeof(last.half));
		smp_store_release((u32 *)(to + size), last.half); /* see above */
	} else {
		smp_store_release((u8 *)(to + size), *(const u8 *)(from + size)); /* see above */
	}
}

/**
 * rnicpi_soft_copy_pages() - the general case of rnicpi_soft_copy()
 * @to: at least as long as the payload
 * @from: the payload
 */
void rnicpi_soft_copy_pages(const struct rnicpi_soft_span *to,
			    const struct rnicpi_soft_payload *from)
{
	const struct rnicpi_soft_span *span = from->spans;
	u32 offset = from->offset;
	u32 done = 0;

	while (done < from->length) {
		u32 size = from->length - done;
		void *source, *target;

		while (offset >= span->length)
			offset -= span++->length;
		source = rnicpi_soft_span_at(span, offset, &size);
		target = rnicpi_soft_span_at(to, done, &size);
		offset += size;
		done += size;
		if (done < from->length)
			memcpy(target, source, size);
		else
			copy_end(target, source, size);
	}
}
EXPORT_SYMBOL_GPL(rnicpi_soft_copy_pages);
