// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The SA's codes for rates, and its selectors. It is pure logic.
 */
#include "sa.h"

/* In Mbit/s, by code. */
static const u32 rates[] = {
	[2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
	[8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
	[14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000,
};

/* Returns the code of the highest rate that is not above this one, or 0. */
u8 sa_rate_code(u32 mbps)
{
	u8 best = 0;

	for (int code = 0; code < ARRAY_SIZE(rates); code++)
		if (rates[code] <= mbps && rates[code] > rates[best])
			best = code;
	return best;
}

/* The codes of rates are not in their order. */
static u32 magnitude(u8 code, bool is_rate)
{
	if (!is_rate)
		return code;
	return code < ARRAY_SIZE(rates) ? rates[code] : 0;
}

static u8 selector(u8 wanted, bool has_selector)
{
	return has_selector ? wanted >> RNICPI_SA_SELECTOR_SHIFT : RNICPI_SA_EXACTLY;
}

/* Returns whether a fixed value is what a query's byte asks for. */
bool sa_allows(u8 wanted, bool has_selector, bool is_rate, u8 code)
{
	u32 asked = magnitude(wanted & RNICPI_SA_CODE_MASK, is_rate);
	u32 value = magnitude(code & RNICPI_SA_CODE_MASK, is_rate);

	switch (selector(wanted, has_selector)) {
	case RNICPI_SA_GREATER:
		return value > asked;
	case RNICPI_SA_LESS:
		return value < asked;
	case RNICPI_SA_EXACTLY:
		return value == asked;
	default:
		return true;
	}
}

/* Lower the best value that there is to the best that a query allows. Returns false if none is. */
bool sa_fit(u8 wanted, bool has_selector, bool is_rate, u8 *code)
{
	while (*code && !sa_allows(wanted, has_selector, is_rate, *code))
		*code = is_rate ? sa_rate_code(rates[*code] - 1) : *code - 1;
	return *code;
}
