// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Wireshark refuses pcap's own link type for InfiniBand, and takes frames in
 * the Extensible Record Format, which also has room for their direction.
 */
#include <endian.h>

#include "erf.h"

#define PCAP_NANOSECOND_MAGIC 0xa1b23c4d
#define LINKTYPE_ERF 197
#define ERF_TYPE_INFINIBAND 21
#define ERF_VARYING_LENGTH 0x04
#define NS_PER_SECOND 1000000000

/* In the writer's byte order, which a reader learns from the magic number. */
struct pcap_header {
	uint32_t magic;
	uint16_t major;
	uint16_t minor;
	uint32_t reserved[2];
	uint32_t max_size;
	uint32_t link_type;
};

struct pcap_record {
	uint32_t seconds;
	uint32_t nanoseconds;
	uint32_t saved_size;
	uint32_t size;
};

struct erf_record {
	/* Seconds, with 32 bits of fraction, little-endian. The rest is big-endian. */
	uint64_t time;
	uint8_t type;
	uint8_t flags;
	uint16_t record_size;
	uint16_t lost;
	uint16_t wire_size;
};

void erf_write_header(FILE *out)
{
	const struct pcap_header header = {
		.magic = PCAP_NANOSECOND_MAGIC,
		.major = 2,
		.minor = 4,
		.max_size = UINT16_MAX,
		.link_type = LINKTYPE_ERF,
	};

	fwrite(&header, sizeof(header), 1, out);
}

void erf_write_frame(FILE *out, uint64_t time_ns, uint8_t interface, const void *frame, size_t size)
{
	uint64_t seconds = time_ns / NS_PER_SECOND, nanoseconds = time_ns % NS_PER_SECOND;
	const struct erf_record erf = {
		.time = htole64(seconds << 32 | (nanoseconds << 32) / NS_PER_SECOND),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH | interface,
		.record_size = htobe16(sizeof(erf) + size),
		.wire_size = htobe16(size),
	};
	const struct pcap_record record = {
		seconds, nanoseconds, sizeof(erf) + size, sizeof(erf) + size
	};

	fwrite(&record, sizeof(record), 1, out);
	fwrite(&erf, sizeof(erf), 1, out);
	fwrite(frame, size, 1, out);
}
