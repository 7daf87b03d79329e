/* What --broker and --allow-request say: where a secret's real value goes, and which requests may
 * reach a host. broker/ acts on them. */
#pragma once

#include "spec/hosts.h"

#define BROKER_RULES_MAX 256 /* of each kind */
#define SECRET_NAME_BYTES 129
#define PLACE_NAME_BYTES 65
#define METHOD_BYTES 25
#define PATH_PATTERN_BYTES 513

/* The one place, in requests to one host, where a secret's placeholder becomes its value. */
struct key_place {
    char secret[SECRET_NAME_BYTES];
    struct host_rule host;
    bool is_in_query;
    char name[PLACE_NAME_BYTES]; /* of the header or the query's parameter */
    bool is_default;             /* it is the profile's, and allows no host */
};

struct key_places {
    struct key_place *items;
    size_t len;
};

struct request_rule {
    char method[METHOD_BYTES]; /* in upper case; "*" for any */
    struct host_rule host;
    char path[PATH_PATTERN_BYTES];
};

struct request_rules {
    struct request_rule *items;
    size_t len;
};

/* Reads NAME=HOST[:PORT][,header=H|,query=Q]. In case the text is the key itself, an error quotes
 * only a HOST that has a dot or a colon. */
int key_place_parse(const char *text, struct key_place *place, struct error *err);
/* Appends it in that form, with the header always named. */
void key_place_put(struct buf *out, const struct key_place *place);
/* Whether the secret has a place, so that a box gets only its placeholder. */
bool key_places_have(const struct key_places *places, const char *secret);

/* Reads "METHOD HOST[:PORT]/GLOB". */
int request_rule_parse(const char *text, struct request_rule *rule, struct error *err);
void request_rule_put(struct buf *out, const struct request_rule *rule);

/* Whether the host of a place or of a request rule is this name on this port. */
bool broker_host_is(const struct host_rule *host, const char *name, uint16_t port);
/* The same, but ports 80 and 443 of another machine go together, as they serve one site. So a rule
 * for one cannot be got round on the other. */
bool broker_host_governs(const struct host_rule *host, const char *name, uint16_t port);
/* Whether request rules govern all that an allowed host's rule reaches. */
bool request_rules_limit(const struct request_rules *rules, const struct host_rule *allowed);
