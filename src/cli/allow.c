#include "cli/verb.h"

#include "audit/log_folder.h"
#include "base/text.h"
#include "cli/boxes.h"
#include "cli/output.h"
#include "mcp/strict.h"
#include "os/say.h"
#include "spec/decisions.h"

/* The server that the operand means. */
struct target {
    char *key;
    const char *obstacle; /* see decisions_obstacle; NULL if none is known */
};

static void target_free(struct target *target) {
    free(target->key);
}

static int find_by_spec(const struct specset *specset, const char *server, struct target *target,
                        struct error *err) {
    const struct overrides overrides = {.is_preview = true, .starts_no_server = true};
    AUTO_SPEC struct spec spec = {0};
    if (resolve_without_lock(specset, server, &overrides, &spec, err) < 0)
        return -1;
    spec.locked.is_locked =
        specset->has_lock && specset_find(specset, ENTRY_SERVER, server, false) != NULL;
    target->key = decisions_key(spec.name, spec.project);
    target->obstacle = decisions_obstacle(&spec);
    return 0;
}

/* Appends the keys of the servers that have run under this name, label or ID. */
static int find_in_logs(const char *name, struct strv *keys, struct error *err) {
    AUTO_STRV struct strv ids = {0};
    if (log_folder_list(&ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.len; i++) {
        AUTO_JTREE cJSON *start = boxes_record(ids.items[i], log_folder_read_start);
        const char *server = jtree_text(jtree_get(start, "spec"), "name");
        AUTO_FREE char *key = decisions_key(server, jtree_text(start, "project"));
        bool is_meant = strcmp(ids.items[i], name) == 0 ||
                        span_is(log_folder_label(ids.items[i]), name) || strcmp(server, name) == 0;
        if (is_meant && spec_is_name(server) && !strv_has(keys, key))
            strv_add(keys, key);
    }
    return 0;
}

/* A client's entry may have the name of a built-in or a profile, and be another server. */
static int find_target(const struct invocation *call, struct target *target, struct error *err) {
    const char *name = call->operands.items[0];
    AUTO_SPECSET struct specset specset = {0};
    AUTO_STRV struct strv keys = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    bool is_defined = source_is_meant(name) || call->file != NULL ||
                      specset_find(&specset, ENTRY_SERVER, name, false) != NULL;
    if (!is_defined && find_in_logs(name, &keys, err) < 0)
        return -1;
    bool is_builtin = specset_find(&specset, ENTRY_SERVER, name, true) != NULL;
    if (keys.len == 0 || (is_builtin && strv_has(&keys, name)))
        return find_by_spec(&specset, name, target, err);
    if (keys.len > 1)
        return error_set(err,
                         "%zu servers have run as '%s'; give the ID of a box of the one that you "
                         "mean, from `mcp-box ps --all`",
                         keys.len, name);
    target->key = text_copy(span_of(keys.items[0]));
    return 0;
}

static int add_host(const char *text, enum standing standing, struct decisions *changes,
                    struct error *err) {
    AUTO_BUF struct buf name = {0};
    struct host_rule rule;
    if (decisions_parse_host(text, &rule, err) < 0)
        return -1;
    host_rule_put(&name, &rule);
    decisions_add(changes, SUBJECT_HOST, buf_str(&name), standing);
    return 0;
}

static int add_tool(const char *text, enum standing standing, struct decisions *changes,
                    struct error *err) {
    AUTO_BUF struct buf string = {0};
    char name[MCP_NAME_MAX_BYTES + 1];
    json_put_str(&string, text);
    if (!mcp_read_name(buf_view(&string), name) || strpbrk(name, "*?") != NULL)
        return error_set(err, "--tool takes one tool's exact name; `mcp-box tools` lists them");
    decisions_add(changes, SUBJECT_TOOL, name, standing);
    return 0;
}

static int read_changes(const struct invocation *call, enum standing standing,
                        struct decisions *changes, struct error *err) {
    const char *tool = invocation_flag(call, "tool");
    if (call->operands.len > DECISIONS_MAX)
        return error_set(err, "a server takes at most %d hosts; use *.example.com", DECISIONS_MAX);
    for (size_t i = 1; i < call->operands.len; i++)
        if (add_host(call->operands.items[i], standing, changes, err) < 0)
            return -1;
    return tool != NULL ? add_tool(tool, standing, changes, err) : 0;
}

static void print_list(const char *server, const struct decisions *stored) {
    AUTO_TABLE struct table table = {.columns = 3};
    if (stored->len == 0) {
        say("nothing is stored for %s", server);
        return;
    }
    table_add(&table, (const char *[]){"KIND", "NAME", "ANSWER"});
    for (const struct stored_decision *one = stored->items; one < stored->items + stored->len;
         one++)
        table_add(&table, (const char *[]){subject_name(one->subject), one->name,
                                           standing_name(one->standing)});
    table_print(&table);
}

/* A mistyped name must not pass for a revoked one. */
static int check_revoked(const char *server, const struct decisions *stored,
                         const struct decisions *changes, struct error *err) {
    for (size_t i = 0; i < changes->len; i++) {
        const struct stored_decision *change = &changes->items[i];
        if (decisions_find(stored, change->subject, change->name) == STANDING_NONE)
            return error_set(err,
                             "nothing is stored about the %s %s, so nothing was changed; "
                             "`mcp-box allow %s` lists what is",
                             subject_name(change->subject), change->name, server);
    }
    return 0;
}

static void tell_of_changes(const char *server, const struct decisions *changes) {
    for (size_t i = 0; i < changes->len; i++) {
        const struct stored_decision *change = &changes->items[i];
        say("%s the %s %s for %s", change->standing == STANDING_NONE ? "revoked" : "allowed",
            subject_name(change->subject), change->name, server);
    }
}

static int run(const struct invocation *call, struct error *err) {
    const char *server = call->operands.items[0];
    bool revokes = invocation_flag(call, "revoke") != NULL;
    AUTO(target_free) struct target target = {0};
    AUTO_DECISIONS struct decisions changes = {0};
    AUTO_DECISIONS struct decisions stored = {0};
    if (read_changes(call, revokes ? STANDING_NONE : STANDING_ALWAYS, &changes, err) < 0)
        return -1;
    if (revokes && changes.len == 0)
        return invocation_misuse(call->verb, "--revoke needs a HOST or --tool");
    if (find_target(call, &target, err) < 0 || decisions_load(target.key, &stored, err) < 0)
        return -1;
    if (changes.len == 0) {
        print_list(server, &stored);
        return 0;
    }
    if (revokes && check_revoked(server, &stored, &changes, err) < 0)
        return -1;
    if (!revokes && call->operands.len > 1 && target.obstacle != NULL)
        return error_set(err, "cannot allow a host for '%s': %s", server, target.obstacle);
    if (decisions_store(target.key, &changes, err) < 0)
        return -1;
    tell_of_changes(server, &changes);
    return 0;
}

const struct verb verb_allow = {
    .name = "allow",
    .operands = "SERVER [HOST...]",
    .offers = OFFER_SERVERS,
    .summary = "Let a server reach more public hosts, in running boxes too",
    .details =
        "HOST is a name or *.domain (ports 80 and 443), or either with :PORT. With none, it\n"
        "lists what is stored for the server, also from your answers to --ask. SERVER may\n"
        "be a name or an ID that `ps` shows. Ceilings and locks still hold, and so does\n"
        "--network none.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_file = true,
    .refuses_repeats = true,
    .flags = {{"revoke", NULL, "Forget what is stored about these, be it always or never", 0},
              {"tool", "NAME", "Let it call this tool, which --ask-tool matches, unasked", 0}},
    .run = run,
};
