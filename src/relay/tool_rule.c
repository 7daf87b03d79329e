#include "relay/tool_rule.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "mcp/message.h"
#include "relay/exposed.h"

#define CLIENT_PREFIX "mcp" NAMES_SEPARATOR
#define CHECKED_TOOLS_MAX 20000 /* a longer list is not checked */

/* What follows the first separator; NULL if there is none. */
static const char *after_separator(const char *text) {
    const char *separator = strstr(text, NAMES_SEPARATOR);
    return separator != NULL ? separator + strlen(NAMES_SEPARATOR) : NULL;
}

/* A pattern is taken for a gateway's name only if it spells out the separator, or `d*` would match
 * every tool of `db`. To allow anything it has to spell out the server too. */
static bool matches_exposed(const char *server, const char *pattern, const char *tool,
                            bool is_denial) {
    char whole[NAME_MAX_BYTES + sizeof NAMES_SEPARATOR + MCP_NAME_MAX_BYTES];
    snprintf(whole, sizeof whole, "%s" NAMES_SEPARATOR, server);
    if (is_denial ? after_separator(pattern) == NULL : !span_starts(span_of(pattern), whole))
        return false;
    snprintf(whole, sizeof whole, "%s" NAMES_SEPARATOR "%s", server, tool);
    if (fnmatch(pattern, whole, is_denial ? FNM_CASEFOLD : 0) == 0)
        return true;
    /* The pattern may be a name that the gateway shortened, to a limit that we are not told. A
     * shortened name is as long as its limit, so the pattern's length serves. */
    char shortened[NAMES_MAX_BYTES + 1];
    exposed_name(server, span_of(tool), strlen(pattern), shortened);
    return (is_denial ? strcasecmp : strcmp)(pattern, shortened) == 0;
}

static bool matches_either_name(const char *server, const char *pattern, const char *tool,
                                bool is_denial) {
    return fnmatch(pattern, tool, is_denial ? FNM_CASEFOLD : 0) == 0 ||
           matches_exposed(server, pattern, tool, is_denial);
}

/* Matches Claude Code's form of a name, mcp__ENTRY__NAME. We are not told what the client calls our
 * entry, so a denial applies whatever its ENTRY, unless NAME is `*`. For any other rule, ENTRY has
 * to be the server's name, or NAME has to be the gateway's SERVER__TOOL. */
static bool matches_prefixed(const char *server, const char *pattern, const char *tool,
                             bool is_denial) {
    if (!span_starts(span_of(pattern), CLIENT_PREFIX))
        return false;
    const char *entry = pattern + strlen(CLIENT_PREFIX);
    const char *name = after_separator(entry);
    if (name == NULL)
        return false;
    bool is_this_server = span_is(span_between(entry, name - strlen(NAMES_SEPARATOR)), server);
    if (is_this_server || (is_denial && strcmp(name, "*") != 0))
        return matches_either_name(server, name, tool, is_denial);
    return matches_exposed(server, name, tool, is_denial);
}

static bool matches(const char *server, const char *pattern, const char *tool, bool is_denial) {
    return matches_either_name(server, pattern, tool, is_denial) ||
           matches_prefixed(server, pattern, tool, is_denial);
}

static const char *first_match(const struct spec *spec, const struct strv *patterns,
                               const char *tool, bool is_denial) {
    for (size_t i = 0; i < patterns->len; i++)
        if (matches(spec->name, patterns->items[i], tool, is_denial))
            return patterns->items[i];
    return NULL;
}

const char *tool_rule_denying(const struct spec *spec, const char *tool) {
    return first_match(spec, &spec->tools.deny, tool, true);
}

const char *tool_rule_asking(const struct spec *spec, const char *tool) {
    return first_match(spec, &spec->tools.ask, tool, true);
}

const char *tool_rule_allowing(const struct spec *spec, const char *tool) {
    return first_match(spec, &spec->tools.allow, tool, false);
}

/* Leaves only letters and digits, in lower case: write-query, writeQuery and write_query agree. */
static void simplify(const char *name, char simple[MCP_NAME_MAX_BYTES + 1]) {
    size_t len = 0;
    for (; *name != '\0' && len < MCP_NAME_MAX_BYTES; name++)
        if (isalnum((unsigned char)*name))
            simple[len++] = (char)tolower((unsigned char)*name);
    simple[len] = '\0';
}

/* How far a tool's name is from a pattern's, both simplified; SIZE_MAX if they are not alike. */
static size_t distance_between(const char *word, const char *name) {
    struct suggestion suggestion = {.word = word};
    suggestion_consider(&suggestion, name);
    if (suggestion.best != NULL)
        return suggestion.distance;
    /* Clients put prefixes of many forms before a name. */
    bool has_prefix = strlen(name) >= 3 && text_ends(word, name);
    return has_prefix ? strlen(word) - strlen(name) : SIZE_MAX;
}

static const char *nearest_tool(const struct strv *tools, const char *pattern) {
    char word[MCP_NAME_MAX_BYTES + 1];
    char name[MCP_NAME_MAX_BYTES + 1];
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (const char *rest = pattern; rest != NULL; rest = after_separator(rest)) {
        simplify(rest, word);
        for (size_t i = 0; i < tools->len; i++) {
            simplify(tools->items[i], name);
            size_t distance = distance_between(word, name);
            nearest = distance < least ? tools->items[i] : nearest;
            least = min_size(least, distance);
        }
    }
    return nearest;
}

static void check_rule(const struct strv *tools, const char *server, const char *pattern,
                       const char *verb, struct strv *warnings) {
    bool is_denial = strcmp(verb, "allow") != 0;
    for (size_t i = 0; i < tools->len; i++)
        if (matches(server, pattern, tools->items[i], is_denial))
            return;
    const char *nearest = nearest_tool(tools, pattern);
    if (nearest != NULL)
        strv_addf(warnings, "--%s-tool '%s' matches no tool of %s; did you mean '%s'?", verb,
                  pattern, server, nearest);
    else
        strv_addf(warnings, "--%s-tool '%s' matches no tool of %s; `mcp-box tools` lists them",
                  verb, pattern, server);
}

void rule_check_take_page(struct rule_check *check, const struct spec *spec, struct span result,
                          struct strv *warnings) {
    const struct tool_rules *rules = &spec->tools;
    if (check->is_done || rules->deny.len + rules->allow.len + rules->ask.len == 0)
        return;
    struct span tool;
    struct json_cursor at = json_items(json_get(result, "tools"));
    while (check->tools.len < CHECKED_TOOLS_MAX && json_next_item(&at, &tool)) {
        char name[MCP_NAME_MAX_BYTES + 1];
        if (mcp_read_name(json_get(tool, "name"), name))
            strv_add(&check->tools, name);
    }
    bool has_all = check->tools.len < CHECKED_TOOLS_MAX;
    if (has_all && mcp_next_cursor(result).ptr != NULL)
        return;
    for (size_t i = 0; has_all && i < rules->deny.len; i++)
        check_rule(&check->tools, spec->name, rules->deny.items[i], "deny", warnings);
    for (size_t i = 0; has_all && i < rules->ask.len; i++)
        check_rule(&check->tools, spec->name, rules->ask.items[i], "ask", warnings);
    for (size_t i = 0; has_all && i < rules->allow.len; i++)
        check_rule(&check->tools, spec->name, rules->allow.items[i], "allow", warnings);
    check->is_done = true;
    strv_free(&check->tools);
}

void rule_check_free(struct rule_check *check) {
    strv_free(&check->tools);
}
