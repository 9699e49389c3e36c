// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The lines of "ibnetdiscover -p" and of iblinkinfo, each of which lists one port. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "parser.h"

#define LINK_START "==("
#define LINK_END "==>"

static const struct keyword port_types[] = {
	{ "sw", RNICPI_NODE_IB_SWITCH },
	{ "ca", RNICPI_NODE_IB_CA },
	{ "rt", RNICPI_NODE_IB_ROUTER },
	{}
};

static const struct keyword heading_types[] = {
	{ "switch", RNICPI_NODE_IB_SWITCH },
	{ "ca", RNICPI_NODE_IB_CA },
	{ "router", RNICPI_NODE_IB_ROUTER },
	{ "rt", RNICPI_NODE_IB_ROUTER },
	{}
};

/* iblinkinfo gives a lane's rate. Its whole Gb/s tell the speeds apart, but for FDR10. */
static const struct {
	uint64_t gbps;
	const char *name;
} lane_rates[] = {
	{ 2, "SDR" }, { 5, "DDR" }, { 10, "QDR" }, { 14, "FDR" },
	{ 25, "EDR" }, { 53, "HDR" }, { 106, "NDR" }, { 212, "XDR" },
};

static bool take_guid(char **text, uint64_t *guid)
{
	return !strncasecmp(skip_blanks(*text), "0x", 2) && take_number(text, 16, guid);
}

/* Takes "LID PORT", and iblinkinfo's "[N]" for the port's number on a chassis. */
static bool read_address(struct parser *parser, char **text, struct listed_end *end)
{
	uint64_t lid, port, external;

	if (!take_number(text, 10, &lid) || !take_number(text, 10, &port))
		return refuse(parser, "expected a LID and a port's number");
	if (!port || port > RNICPI_SIM_MAX_NODE_PORTS)
		return refuse(parser, "a port's number is 1 to %d, not %" PRIu64,
			      RNICPI_SIM_MAX_NODE_PORTS, port);
	end->port = port;
	if (take_char(text, '[')) {
		take_number(text, 10, &external);
		if (!take_char(text, ']'))
			return refuse(parser, "expected a ']' after the port's number");
	}
	return set_lid(parser, &end->lid, lid);
}

/* iblinkinfo pads some descriptions, so blanks around one do not count. */
static bool describe(struct parser *parser, struct listed_end *end, char *text)
{
	return set_description(parser, end->description, trim_blanks(text));
}

static bool read_description(struct parser *parser, char *text, char quote, struct listed_end *end)
{
	char *last = take_char(&text, quote) ? strrchr(text, quote) : NULL;

	if (!last)
		return refuse(parser, "expected a description in straight %c marks", quote);
	*last = '\0';
	return describe(parser, end, text);
}

static bool keep(struct parser *parser, const struct listed_port *port)
{
	if (!port->guid)
		return refuse(parser, "a GUID cannot be zero");
	if (parser->num_listed == RNICPI_SIM_MAX_PORTS)
		return refuse(parser, "more than %d ports", RNICPI_SIM_MAX_PORTS);
	if (parser->num_listed == parser->max_listed) {
		parser->max_listed = 2 * parser->max_listed + 64;
		parser->listing =
			allocated(reallocarray(parser->listing, parser->max_listed, sizeof(*port)));
	}
	parser->listing[parser->num_listed++] = *port;
	return true;
}

static bool read_typed_end(struct parser *parser, char **text, struct listed_end *end,
			   enum rnicpi_node_type *type)
{
	const struct keyword *keyword = take_keyword(text, port_types);

	if (!keyword)
		return refuse(parser, "expected the peer's type: SW, CA or RT");
	*type = keyword->type;
	if (!read_address(parser, text, end))
		return false;
	return take_guid(text, &end->guid) ||
	       refuse(parser, "expected a GUID, as 0x and up to 16 hexadecimal digits");
}

/*
 * TYPE LID PORT GUID WIDTH SPEED - TYPE LID PORT GUID ( 'DESCRIPTION' - 'DESCRIPTION' )
 * TYPE LID PORT GUID WIDTH SPEED 'DESCRIPTION'
 */
static bool read_discovered_port(struct parser *parser, char *text)
{
	struct listed_port port = { .place = parser->place };
	enum rnicpi_node_type peer_type;
	char *rate, *rest;

	if (!read_typed_end(parser, &text, &port.local, &port.type))
		return false;
	port.guid = port.local.guid;
	rate = text;
	text += strcspn(text, "-'");
	/* The rate of a port that is down means nothing. */
	if (*text != '-')
		return read_description(parser, text, '\'', &port.local) && keep(parser, &port);
	*text++ = '\0';
	if (!read_cable_rate(parser, &rate, &port.cable) ||
	    !read_typed_end(parser, &text, &port.peer, &peer_type))
		return false;
	rest = take_char(&text, '(') && take_char(&text, '\'') ? strchr(text, '\'') : NULL;
	for (; rest; rest = strchr(rest + 1, '\'')) {
		char *after = rest + 1;

		if (take_char(&after, '-') && take_char(&after, '\'')) {
			*rest = '\0';
			return describe(parser, &port.local, text) && keep(parser, &port);
		}
	}
	return refuse(parser, "expected ( 'DESCRIPTION' - 'DESCRIPTION' ) after the peer");
}

/* "4X 25.78125 Gbps Active/ LinkUp", or "4X 10.0 Gbps (FDR10) ..." */
static bool read_link(struct parser *parser, char *text, struct cable *cable)
{
	const char *width = take_token(&text), *rest = width;
	uint64_t gbps;

	if (strcasestr(width, "undefined") || strcasestr(text, "undefined"))
		return read_speed(parser, "?", cable);
	cable->width = take_width(&rest);
	if (!cable->width || *rest)
		return refuse(parser, "the width '%.64s' is not " WIDTH_NAMES, width);
	if (strcasestr(text, "FDR10"))
		return read_speed(parser, "FDR10", cable);
	if (take_number(&text, 10, &gbps))
		for (size_t i = 0; i < ARRAY_SIZE(lane_rates); i++)
			if (lane_rates[i].gbps == gbps)
				return read_speed(parser, lane_rates[i].name, cable);
	return refuse(parser, "expected the Gbps of a lane of " SPEED_NAMES);
}

/* With --line: GUID "DESCRIPTION" LID PORT[] */
static bool read_standalone_end(struct parser *parser, char *text, struct listed_port *port)
{
	char *address = strrchr(text, '"') + 1;

	port->local.guid = port->guid;
	return read_address(parser, &address, &port->local) &&
	       read_description(parser, text, '"', &port->local);
}

/* A switch's GUID is in its heading, and any other port's in its line. */
static bool read_end_under_heading(struct parser *parser, char *text, struct listed_port *port)
{
	const struct listed_port *heading = &parser->heading;

	if (!heading->type || !heading->guid == !port->guid)
		return refuse(parser, "this port needs a %s line above it",
			      port->guid ? "CA: or Router:" : "Switch:");
	port->type = heading->type;
	port->heading = heading->heading;
	port->guid = port->guid ?: heading->guid;
	port->local = heading->local;
	return read_address(parser, &text, &port->local);
}

/* OWN_END ==( LINK )==> {GUID} LID PORT[] "DESCRIPTION" (REMARK) */
static bool read_linkinfo_port(struct parser *parser, char *text)
{
	struct listed_port port = { .place = parser->place };
	char *link = strstr(text, LINK_START), *peer = strstr(link, LINK_END);

	if (!peer)
		return refuse(parser, "expected " LINK_END " and the peer");
	*link = '\0';
	*peer = '\0';
	link += strlen(LINK_START);
	peer = skip_blanks(peer + strlen(LINK_END));
	take_guid(&text, &port.guid);
	if (strchr(text, '"') ? !read_standalone_end(parser, text, &port) :
				!read_end_under_heading(parser, text, &port))
		return false;
	if (*peer == '"')
		warn_once(parser, WARN_SILENT_PEER, "ports whose peer did not answer get no cable");
	if (*peer == '"' || *peer == '[')
		return keep(parser, &port);
	take_guid(&peer, &port.peer.guid);
	return read_link(parser, link, &port.cable) && read_address(parser, &peer, &port.peer) &&
	       read_description(parser, peer, '"', &port.peer) && keep(parser, &port);
}

static bool is_discovered_port(char *text)
{
	uint64_t lid, port;

	return take_keyword(&text, port_types) && take_number(&text, 10, &lid) &&
	       take_number(&text, 10, &port);
}

static bool is_linkinfo_port(char *text)
{
	return isdigit((unsigned char)*text) && strstr(text, LINK_START);
}

/* "TYPE : GUID ports N ..." */
static bool is_in_list_of_nodes(char *text)
{
	uint64_t number;

	return take_keyword(&text, heading_types) && take_char(&text, ':') &&
	       take_guid(&text, &number) && take_word(&text, "ports") &&
	       take_number(&text, 10, &number);
}

/* "Switch: GUID DESCRIPTION:", or "TYPE: DESCRIPTION:" */
static bool is_heading(char *text)
{
	char *last = strrchr(text, ':');

	return take_keyword(&text, heading_types) && take_char(&text, ':') && last >= text &&
	       !*skip_blanks(last + 1);
}

static bool read_heading(struct parser *parser, char *text)
{
	struct listed_port *heading = &parser->heading;

	*heading = (struct listed_port){
		.type = take_keyword(&text, heading_types)->type,
		.heading = heading->heading + 1,
	};
	take_char(&text, ':');
	*strrchr(text, ':') = '\0';
	if (heading->type == RNICPI_NODE_IB_SWITCH &&
	    (!take_guid(&text, &heading->guid) || !heading->guid))
		return refuse(parser, "expected the switch's GUID after the colon");
	return describe(parser, &heading->local, text);
}

bool is_listing_line(char *text)
{
	return is_discovered_port(text) || is_linkinfo_port(text) || is_heading(text) ||
	       is_in_list_of_nodes(text);
}

bool read_listing_line(struct parser *parser, char *text)
{
	if (is_discovered_port(text))
		return read_discovered_port(parser, text);
	if (is_linkinfo_port(text))
		return read_linkinfo_port(parser, text);
	if (is_heading(text))
		return read_heading(parser, text);
	return refuse(parser,
		      "this is from ibnetdiscover -l, -H, -S or -R, or the like, which lists no cables; run ibnetdiscover with no option");
}
