#include "audit/chain.h"

#include <inttypes.h>
#include <stdio.h>

#include "audit/log_format.h"
#include "base/json.h"

#define HEX_BYTES (sizeof(struct digest) - 1)
#define SEAL_BYTES (sizeof AUDIT_HASH_KEY - 1 + HEX_BYTES + sizeof "\"}" - 1)

struct chain chain_begin(const char *id) {
    return (struct chain){.id = id, .head = audit_first_link()};
}

static int fail(const struct chain *chain, const char *what, struct error *err) {
    return error_set(err, "line %" PRIu64 ": %s", chain->records + 1, what);
}

static bool is_sealed(struct span line, struct digest *hash) {
    if (line.len <= SEAL_BYTES)
        return false;
    char seal[SEAL_BYTES + 1];
    *hash = sha256_of(span_head(line, line.len - SEAL_BYTES));
    snprintf(seal, sizeof seal, AUDIT_HASH_KEY "%s\"}", hash->hex);
    return span_is(span_skip(line, line.len - SEAL_BYTES), seal);
}

static int check_place(const struct chain *chain, struct span record, struct error *err) {
    int64_t sequence = 0;
    json_int(json_get(record, "seq"), &sequence);
    if (!json_string_is(json_get(record, "id"), chain->id))
        return fail(chain, "the record is from another box's log", err);
    if ((uint64_t)sequence != chain->records + 1)
        return error_set(
            err, "line %" PRIu64 ": record %" PRId64 " stands here, so records were %s",
            chain->records + 1, sequence,
            (uint64_t)sequence > chain->records ? "removed or reordered" : "repeated or reordered");
    if (!json_string_is(json_get(record, "prev"), chain->head.hex))
        return fail(chain,
                    "the record does not follow the line before, so one of them was replaced", err);
    return chain->has_exit ? fail(chain, "the record was added after the box's exit", err) : 0;
}

int chain_add(struct chain *chain, struct span line, struct error *err) {
    struct digest hash;
    struct span record;
    int64_t version = 0;
    if (!is_sealed(line, &hash) || json_parse(line, &record, err) < 0)
        return fail(chain, "the record was edited: it does not match its hash", err);
    if (!json_int(json_get(record, "v"), &version) || version != AUDIT_VERSION)
        return fail(chain, "the record is in a format that this mcp-box does not know; upgrade",
                    err);
    if (check_place(chain, record, err) < 0)
        return -1;
    chain->records++;
    chain->head = hash;
    chain->has_exit = json_string_is(json_get(record, "event"), "exit");
    return 0;
}

int chain_end(struct chain *chain, struct span tail, struct error *err) {
    struct span whole;
    if (tail.len == 0)
        return 0;
    chain->is_torn = true;
    if (json_parse(tail, &whole, err) == 0)
        return chain_add(chain, tail, err);
    /* After a power cut, some file systems leave zeros where the last write should be. */
    const char *zero = span_find(tail, '\0');
    if (zero != NULL)
        tail = span_between(tail.ptr, zero);
    char opening[64];
    snprintf(opening, sizeof opening, "{\"v\":%d,\"seq\":%" PRIu64 ",", AUDIT_VERSION,
             chain->records + 1);
    if (chain->has_exit ||
        !span_equals(span_head(tail, strlen(opening)), span_head(span_of(opening), tail.len)))
        return fail(chain, "the unfinished last line is not one that a crash could have left", err);
    return 0;
}
