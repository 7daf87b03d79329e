/* The patterns of --allow-tool, --ask-tool and --deny-tool. People copy them from what a client
 * shows, so for the tool `query` of the server `db`, each of these is a name:
 *   query                      the server's own
 *   db__query                  the gateway's, also in any shortened form
 *   mcp__ENTRY__db__query      Claude Code's for either of those */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* The first of the spec's rules that matches the tool, or NULL. All but those that allow ignore
 * case. */
const char *tool_rule_asking(const struct spec *spec, const char *tool);
const char *tool_rule_denying(const struct spec *spec, const char *tool);
const char *tool_rule_allowing(const struct spec *spec, const char *tool);

/* Finds the rules that match none of a server's tools. Start with {0}. */
struct rule_check {
    struct strv tools; /* of the pages so far */
    bool is_done;
};

/* Takes a tools/list result as the server gave it. At the last page of the first list, it adds a
 * warning for each such rule. */
void rule_check_take_page(struct rule_check *check, const struct spec *spec, struct span result,
                          struct strv *warnings);
void rule_check_free(struct rule_check *check);
