// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The format keeps descriptions, LIDs and rates after the '#', where people
 * also write what they like. So a word that means nothing here is passed over,
 * but one that is meant as a value must be right.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "parser.h"

#define PERMISSIVE_LID 0xffff
#define MAX_LMC 7

/* What the words of a port line say about its cable. */
struct link_words {
	struct cable cable;
	struct masks masks;
	uint64_t prefix;
	bool has_rate;
};

bool set_mask(struct parser *parser, struct masks *masks, char which, uint64_t value)
{
	if (which == 'w' && (!value || value > 31))
		return refuse(parser, "a width is a mask from 1 to 31, not %" PRIu64, value);
	if (which == 's' && (!value || value > 7))
		return refuse(parser, "a speed is a mask from 1 to 7, not %" PRIu64, value);
	if (which == 'e' && value > 15)
		return refuse(parser, "an extended speed is a mask up to 15, not %" PRIu64, value);
	if (which == 'w')
		masks->width = value;
	else if (which == 's')
		masks->speed = value;
	else
		masks->extended_speed = value;
	return true;
}

/* A link comes up at the best that is enabled. */
static void apply_masks(struct cable *cable, const struct masks *masks)
{
	static const uint32_t widest_first[][2] = {
		{ 8, 12 }, { 4, 8 }, { 2, 4 }, { 16, 2 }, { 1, 1 }
	};

	for (size_t i = 0; masks->width && !cable->width; i++)
		if (masks->width & widest_first[i][0])
			cable->width = widest_first[i][1];
	if (cable->speed)
		return;
	if (masks->extended_speed)
		cable->speed = RNICPI_SIM_FDR + 31 - __builtin_clz(masks->extended_speed);
	else if (masks->speed)
		cable->speed = RNICPI_SIM_SDR + 31 - __builtin_clz(masks->speed);
}

/* Takes "WORD N", and only that. */
static bool take_pair(char **text, const char *word, uint64_t *value)
{
	char *rest = *text;

	if (!take_word(&rest, word) || !take_number(&rest, 0, value))
		return false;
	*text = rest;
	return true;
}

/* A port that no subnet manager has seen shows 0 or the permissive LID. */
bool set_lid(struct parser *parser, uint32_t *lid, uint64_t value)
{
	if (value == PERMISSIVE_LID)
		return true;
	if (value > RNICPI_SIM_MAX_LIDS)
		return refuse(parser, "LID %" PRIu64 " is above %d", value, RNICPI_SIM_MAX_LIDS);
	*lid = value;
	return true;
}

static bool read_lid(struct parser *parser, char **text, uint32_t *lid)
{
	uint64_t value;

	return !take_pair(text, "lid", &value) || set_lid(parser, lid, value);
}

static bool read_address(struct parser *parser, char **text, struct port *port)
{
	uint64_t lmc;

	if (!read_lid(parser, text, &port->lid))
		return false;
	if (!take_pair(text, "lmc", &lmc))
		return true;
	if (lmc > MAX_LMC)
		return refuse(parser, "LMC %" PRIu64 " is above %d", lmc, MAX_LMC);
	port->lmc = lmc;
	return true;
}

/* Nothing is escaped in a description, so it runs to the last quote of the line. */
static bool read_description(struct parser *parser, char **text, char **description)
{
	char *end;

	*description = NULL;
	if (!take_char(text, '"'))
		return true;
	end = strrchr(*text, '"');
	if (!end)
		return refuse(parser, "the description lacks its closing quote");
	*end = '\0';
	*description = *text;
	*text = end + 1;
	return true;
}

bool set_description(struct parser *parser, char *description, const char *text)
{
	if (strlen(text) > RNICPI_SIM_MAX_TEXT)
		return refuse(parser, "a description has at most %d bytes, not %zu",
			      RNICPI_SIM_MAX_TEXT, strlen(text));
	memcpy(description, text, strlen(text) + 1);
	return true;
}

bool read_header_comment(struct parser *parser, char *text)
{
	struct node *node = parser->node;
	char *description;
	uint64_t port;

	if (!read_description(parser, &text, &description) ||
	    (description && !set_description(parser, node->description, description)))
		return false;
	if (!is_switch(node))
		return true;
	if (take_word(&text, "enhanced"))
		node->enhanced_port0 = take_pair(&text, "port", &port);
	else if (take_word(&text, "base"))
		take_pair(&text, "port", &port);
	return read_address(parser, &text, &node->ports[0]);
}

bool read_speed(struct parser *parser, const char *name, struct cable *cable)
{
	cable->speed = speed_by_name(name);
	if (cable->speed)
		return true;
	if (*name != '?')
		return refuse(parser, "the speed '%.64s' is not " SPEED_NAMES, name);
	warn_once(parser, WARN_UNKNOWN_RATE, "links of unknown rate get the default");
	return true;
}

/* "4xQDR" or "4x QDR" is a rate, as is a last "4x". The "2x" of "2x spare" is prose. */
static bool is_rate(const char *text)
{
	size_t digits = strspn(text, "0123456789"), marks = strspn(text, "?");
	char *rest = (char *)text + digits + 1;

	if (marks)
		return marks == 5 || (marks == 2 && isalpha((unsigned char)text[2]));
	if (!digits || tolower((unsigned char)text[digits]) != 'x')
		return false;
	if (isalpha((unsigned char)*rest) && *text != '0')
		return true;
	rest = skip_blanks(rest);
	return !*rest || *rest == '?' || !strncasecmp(rest + 1, "DR", 2);
}

bool read_cable_rate(struct parser *parser, char **text, struct cable *cable)
{
	const char *token = take_token(text), *speed = token;

	if (*token == '?') {
		warn_once(parser, WARN_UNKNOWN_RATE, "links of unknown rate get the default");
		speed += strnlen(token, 2);
	} else {
		cable->width = take_width(&speed);
		if (!cable->width)
			return refuse(parser, "the width of '%.64s' is not " WIDTH_NAMES, token);
	}
	if (!*speed)
		speed = take_token(text);
	return !*speed || read_speed(parser, speed, cable);
}

static bool read_mask(struct parser *parser, char **text, char which, struct link_words *words)
{
	char *token = take_token(text);
	uint64_t value;

	if (!take_number(&token, 0, &value) || *token)
		return refuse(parser, "expected a number after %c=", which);
	/* "ibnetdiscover -f" repeats the rate as masks, which cannot tell FDR from QDR. */
	return words->has_rate || set_mask(parser, &words->masks, which, value);
}

static bool read_word(struct parser *parser, char **text, struct link_words *words, bool comment)
{
	if (is_rate(*text)) {
		words->has_rate = true;
		return read_cable_rate(parser, text, &words->cable);
	}
	if (take_assignment(text, "w"))
		return read_mask(parser, text, 'w', words);
	if (take_assignment(text, "s"))
		return read_mask(parser, text, 's', words);
	if (take_assignment(text, "e"))
		return read_mask(parser, text, 'e', words);
	if (take_assignment(text, "mtu")) {
		words->cable.mtu = mtu_by_name(take_token(text));
		return words->cable.mtu || refuse(parser, "expected mtu=" MTU_NAMES);
	}
	if (take_assignment(text, "length"))
		return length_by_name(take_token(text), &words->cable.length_cm) ||
		       refuse(parser, "length= needs " LENGTH_NAMES);
	if (take_assignment(text, "prefix"))
		return prefix_by_name(take_token(text), &words->prefix) ||
		       refuse(parser, "prefix= needs " PREFIX_NAMES);
	if (!comment)
		return refuse(parser, "unexpected '%.64s' after the peer", take_token(text));
	take_token(text);
	return true;
}

static bool read_words(struct parser *parser, char *text, struct link_words *words, bool comment)
{
	for (text = skip_blanks(text); *text; text = skip_blanks(text))
		if (!read_word(parser, &text, words, comment))
			return false;
	return true;
}

static bool read_port_comment(struct parser *parser, struct cable_end *end, char *text,
			      struct link_words *words)
{
	struct port *port = &end->node->ports[end->port];
	char *description;

	if (!is_switch(end->node) && !read_address(parser, &text, port))
		return false;
	if (port->lmc > parser->lmc)
		parser->lmc = port->lmc;
	/* The peer's own header is what describes it. */
	return read_description(parser, &text, &description) &&
	       read_lid(parser, &text, &end->peer_lid) && read_words(parser, text, words, true);
}

/* All that follows the peer: ibsim's options, and the comment. */
bool read_port_tail(struct parser *parser, struct cable_end *end, char *text)
{
	struct link_words words = { .masks = parser->masks };
	char *options = strsep(&text, "#");

	if (!read_words(parser, options, &words, false) ||
	    (text && !read_port_comment(parser, end, text, &words)))
		return false;
	end->cable = words.cable;
	end->prefix = words.prefix;
	apply_masks(&end->cable, &words.masks);
	return true;
}
