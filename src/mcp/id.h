/* The ids of requests. Each is a span of JSON as it was written: a string, or an integer in plain
 * digits. 1.0 and 1e0 are no ids, because peers differ on whether they equal 1. */
#pragma once

#include "base/span.h"

#define MCP_ID_MAX_BYTES 256

bool mcp_id_is_valid(struct span value);
/* Compares by value: "\u0061" equals "a", but "1" does not equal 1. An absent id equals nothing. */
bool mcp_id_equal(struct span a, struct span b);
/* The same for any two ids that are equal. */
uint32_t mcp_id_hash(struct span id);
/* The whole number that an id is, or that a careless peer meant by it, as by "2" or 2.0. */
bool mcp_id_number(struct span id, int64_t *number);

/* An id or a progress token that outlives its message. {0} holds none. */
struct mcp_id {
    char text[MCP_ID_MAX_BYTES + 1];
};

/* Holds none unless the value is a string or a number that fits. */
struct mcp_id mcp_id_keep(struct span value);
struct mcp_id mcp_id_of(int64_t number);
/* SPAN_NONE if it holds none. */
struct span mcp_id_view(const struct mcp_id *id);
