/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the stages of topology_read() share. file.c reads lines and
 * sorts them by kind; record.c and comment.c read nodes and the
 * ends of cables from records, and listing.c and gather.c from
 * lists of ports; cable.c joins the ends once every node is known;
 * subnet.c gives out prefixes; and guid.c keeps GUIDs apart. A
 * function that returns false has put the cause in the file's error.
 */
#ifndef PARSER_H
#define PARSER_H

#include "topology/topology.h"

struct place {
	const char *file;
	uint64_t line;
};

/* ibsim's spelling of a rate: PortInfo's bit masks of what is enabled. */
struct masks {
	uint32_t width;
	uint32_t speed;
	uint32_t extended_speed;
};

/* A port line. */
struct cable_end {
	struct place place;
	struct node *node;
	uint32_t port;
	char peer_name[RNICPI_SIM_MAX_TEXT + 1];
	uint32_t peer_port;
	uint64_t peer_guid;
	uint32_t peer_lid;
	uint64_t prefix;
	struct cable cable;
};

/* A port as its peer's line names it: by its GUID or, if that is zero, by the rest. */
struct listed_end {
	uint64_t guid;
	uint32_t lid;
	uint32_t port;
	char description[RNICPI_SIM_MAX_TEXT + 1];
};

/* A line of a listing. What it does not give is zero. */
struct listed_port {
	struct place place;
	enum rnicpi_node_type type;
	uint32_t heading; /* counted from 1 */
	uint64_t guid;
	struct listed_end local;
	struct listed_end peer;
	struct cable cable;

	/* The port of its node that has the lowest number, which alone holds the other two. */
	struct listed_port *lowest;
	struct node *node;
	uint32_t num_ports;
};

/* A list of these ends with an empty one. */
struct keyword {
	const char *word;
	enum rnicpi_node_type type;
};

/* The assignments that the next node of one type takes. */
struct next_guids {
	struct place place;
	uint64_t node;
	uint64_t port;
};

/* Each is given once, since a dump may earn one on every line. */
enum warning {
	WARN_STRAY_LINE,
	WARN_DO,
	WARN_RELATIVE_GUID,
	WARN_UNKNOWN_RATE,
	WARN_UNEQUAL_ENDS,
	WARN_PEER_GUID,
	WARN_SILENT_PEER,
};

struct parser {
	struct topology *topology;
	struct topology_file *file;
	struct place place;
	uint32_t warned;
	uint32_t include_depth;
	/* Of all files together. */
	uint32_t bytes_read;
	uint32_t lines_read;

	/* tsearch() trees. */
	void *file_names;
	void *names;
	void *guids;

	/* The node that port lines now belong to, and which of its ports have had one. */
	struct node *node;
	bool listed[RNICPI_SIM_MAX_NODE_PORTS + 1];

	struct next_guids next_guids[RNICPI_NODE_IB_ROUTER + 1];
	uint64_t system_guid;
	uint32_t vendor_id;
	uint32_t device_id;
	struct masks masks;

	struct cable_end *ends;
	size_t num_ends;
	size_t max_ends;

	struct listed_port *listing;
	size_t num_listed;
	size_t max_listed;
	struct listed_port heading; /* what iblinkinfo's last one says of its ports */

	uint32_t switches;
	uint32_t routers;
	uint32_t ports;
	uint32_t adapter_ports;
	uint32_t lmc;
	uint64_t first_prefix; /* that the file names */
};

/* scan.c. The take_ functions skip blanks, and move *@text only if they succeed. */
void report_error(struct parser *parser, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void warn_once(struct parser *parser, enum warning warning, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define refuse(...) (report_error(__VA_ARGS__), false)

char *skip_blanks(char *text);
char *trim_blanks(char *text);
bool at_end(char *text);
bool take_char(char **text, char wanted);
bool take_word(char **text, const char *word);
const struct keyword *take_keyword(char **text, const struct keyword *keywords);
bool take_assignment(char **text, const char *name);
bool take_number(char **text, int base, uint64_t *value);
char *take_quoted(char **text);
char *take_token(char **text);

/* record.c */
bool start_node(struct parser *parser, enum rnicpi_node_type type, const char *name,
		uint32_t ports);
void add_cable_end(struct parser *parser, const struct cable_end *end);
bool read_header(struct parser *parser, enum rnicpi_node_type type, char *text);
bool read_port_line(struct parser *parser, char *text);
struct node *find_node(struct parser *parser, const char *name);
bool check_port(struct parser *parser, const struct node *node, uint64_t port);
void forget_names(struct parser *parser);

/* comment.c */
bool read_header_comment(struct parser *parser, char *text);
bool read_port_tail(struct parser *parser, struct cable_end *end, char *text);
bool set_mask(struct parser *parser, struct masks *masks, char which, uint64_t value);
bool set_lid(struct parser *parser, uint32_t *lid, uint64_t value);
bool set_description(struct parser *parser, char *description, const char *text);
bool read_speed(struct parser *parser, const char *name, struct cable *cable);
bool read_cable_rate(struct parser *parser, char **text, struct cable *cable);

/* listing.c */
bool is_listing_line(char *text);
bool read_listing_line(struct parser *parser, char *text);

/* gather.c */
bool gather_listing(struct parser *parser);

/* cable.c */
bool join_cables(struct parser *parser);

/* subnet.c */
bool find_subnets(struct parser *parser);

/* guid.c */
bool set_node_guid(struct parser *parser, struct node *node, uint64_t guid);
bool set_port_guid(struct parser *parser, struct node *node, uint32_t port, uint64_t guid);
void fill_in_guids(struct parser *parser);

#endif /* PARSER_H */
