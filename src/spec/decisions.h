/* What the person has decided for good about a server's hosts and tools, with `mcp-box allow` or in
 * answer to a question. One file in the user's config holds them for all servers:
 *
 *     {"version": 1, "servers": {"KEY": {"hosts": {"example.com": "always"}, "tools": {...}}}} */
#pragma once

#include "spec/spec.h"

#define DECISIONS_FILE "decisions.json"
#define DECISIONS_MAX HOST_RULES_MAX /* of one server */

enum subject {
    SUBJECT_HOST,
    SUBJECT_TOOL,
    SUBJECT_COUNT,
};

enum standing {
    STANDING_NONE,
    STANDING_ALWAYS,
    STANDING_NEVER,
};

struct stored_decision {
    enum subject subject;
    enum standing standing;
    char *name;            /* a tool's, or a host's rule as host_rule_put writes it */
    char *spelling;        /* of the name in the file, if it was read from there */
    struct host_rule host; /* of a host */
};

struct decisions {
    struct stored_decision *items;
    size_t len;
};

#define AUTO_DECISIONS AUTO(decisions_free)
void decisions_free(struct decisions *decisions);

/* "host" or "tool", and "always" or "never". */
const char *subject_name(enum subject subject);
const char *standing_name(enum standing standing);

/* A server's key in the file, from those members of its spec, for the caller to free. As with data
 * folders, a project's server shares nothing with another of its name. */
char *decisions_key(const char *name, const char *project);

/* Reads HOST[:PORT], and refuses this machine and the names of a local network. */
int decisions_parse_host(const char *text, struct host_rule *rule, struct error *err);

/* Appends one server's decisions from the file's text. Pure. */
int decisions_parse(struct span text, const char *key, struct decisions *decisions,
                    struct error *err);
/* The same from the file, which need not exist. */
int decisions_load(const char *key, struct decisions *decisions, struct error *err);
/* Changes all of these or none, and keeps the rest of the file. STANDING_NONE removes them. */
int decisions_store(const char *key, const struct decisions *changes, struct error *err);

struct stored_decision *decisions_add(struct decisions *decisions, enum subject subject,
                                      const char *name, enum standing standing);
/* The decision with exactly this name. */
enum standing decisions_find(const struct decisions *decisions, enum subject subject,
                             const char *name);
/* What the hosts' rules say of a connection. "Never" wins, and no rule holds for a local name. */
enum standing decisions_judge(const struct decisions *decisions, const char *name, uint16_t port);

/* Why no decision can let this server reach a host, as "CAUSE; FIX"; NULL if one can. */
const char *decisions_obstacle(const struct spec *spec);
/* Appends the `mcp-box allow` command for one host's rule or one tool. */
void decisions_put_command(struct buf *out, const struct spec *spec, enum subject subject,
                           const char *name);
