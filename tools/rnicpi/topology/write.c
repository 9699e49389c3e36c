// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writes a topology as ibnetdiscover does, but with no date, so that two dumps compare. */
#include <inttypes.h>
#include <string.h>

#include "topology.h"

/* The format has no escapes. Only a program other than this one can load such text. */
static void write_quoted(const char *text, const char *forbidden, FILE *out)
{
	putc('"', out);
	while (*text) {
		size_t length = strcspn(text, forbidden);

		fwrite(text, 1, length, out);
		text += length;
		if (*text) {
			putc(' ', out);
			text++;
		}
	}
	putc('"', out);
}

static void write_name(const struct node *node, FILE *out)
{
	write_quoted(node->name, "\"\r\n", out);
}

static void write_description(const struct node *node, FILE *out)
{
	write_quoted(node->description, "\r\n", out);
}

static void write_header(const struct node *node, FILE *out)
{
	const struct port *port0 = &node->ports[0];

	if (node->vendor_id != NO_ID)
		fprintf(out, "vendid=0x%x\n", node->vendor_id);
	if (node->device_id != NO_ID)
		fprintf(out, "devid=0x%x\n", node->device_id);
	fprintf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid ?: node->guid);
	if (is_switch(node))
		fprintf(out, "switchguid=0x%" PRIx64 "(%" PRIx64 ")\nSwitch", node->guid,
			port0->guid);
	else
		fprintf(out, is_router(node) ? "rtguid=0x%" PRIx64 "\nRt" :
					       "caguid=0x%" PRIx64 "\nCa", node->guid);
	fprintf(out, "\t%u ", node->num_ports);
	write_name(node, out);
	fputs("\t\t# ", out);
	write_description(node, out);
	if (is_switch(node))
		fprintf(out, " %s port 0 lid %u lmc %u", node->enhanced_port0 ? "enhanced" : "base",
			port0->lid, port0->lmc);
	putc('\n', out);
}

static void write_cable(const struct cable *cable, FILE *out)
{
	fprintf(out, " %ux%s", cable->width, speed_name(cable->speed));
	if (cable->mtu != DEFAULT_MTU)
		fprintf(out, " mtu=%u", cable->mtu);
	if (cable->length_cm)
		fprintf(out, " length=%.10gm", cable->length_cm / 100.0);
}

static void write_port(const struct node *node, uint32_t number, FILE *out)
{
	const struct port *port = &node->ports[number];
	const struct node *peer = port->peer;
	const struct port *far = &peer->ports[is_switch(peer) ? 0 : port->peer_port];

	fprintf(out, "[%u]", number);
	if (!is_switch(node))
		fprintf(out, "(%" PRIx64 ") ", port->guid);
	putc('\t', out);
	write_name(peer, out);
	fprintf(out, "[%u]", port->peer_port);
	if (!is_switch(peer))
		fprintf(out, "(%" PRIx64 ") ", far->guid);
	fputs("\t\t# ", out);
	if (!is_switch(node))
		fprintf(out, "lid %u lmc %u ", port->lid, port->lmc);
	write_description(peer, out);
	fprintf(out, " lid %u", far->lid);
	write_cable(&port->cable, out);
	if (port->prefix)
		fprintf(out, " prefix=%s", format_prefix(port->prefix).text);
	putc('\n', out);
}

void topology_write(const struct topology *topology, FILE *out)
{
	const struct node *node;

	fputs("#\n# Topology file: written by rnicpi\n#\n", out);
	for_each_node(node, topology) {
		putc('\n', out);
		write_header(node, out);
		for (uint32_t number = 1; number <= node->num_ports; number++)
			if (node->ports[number].peer)
				write_port(node, number, out);
	}
}
