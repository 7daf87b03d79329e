#include "cli/adopt_report.h"

#include <stdio.h>

#include "adopt/start.h"
#include "base/text.h"
#include "cli/output.h"
#include "os/path.h"
#include "os/say.h"
#include "spec/grant_list.h"
#include "spec/options.h"
#include "spec/own_code.h"
#include "spec/redact_args.h"

#define SAID_LINES_SHOWN 12
#define SAID_LINE_MAX_BYTES 300

static void print_row(const char *label, const char *text) {
    output_line("  %-10s %s", label, text);
}

static void print_list(const char *label, const struct strv *items) {
    AUTO_BUF struct buf text = {0};
    strv_join(items, ", ", &text);
    if (items->len > 0)
        print_row(label, buf_str(&text));
}

static void print_source(const struct adopt_plan *plan) {
    AUTO_BUF struct buf text = {0};
    enum source_kind kind = plan->spec.source.kind;
    redact_value(SPAN_NONE, span_of(adopt_plan_server(plan)), &text, NULL);
    if (kind == SOURCE_REMOTE)
        buf_add_str(&text, ", which is remote: it gets tool rules and a log, but no box");
    else if (kind == SOURCE_DIR)
        buf_add_str(&text, ", as it is at each start");
    else if (plan->server == NULL && kind != SOURCE_GIT)
        buf_add_str(&text, ", pinned to its version as it is tried");
    print_row("runs", buf_str(&text));
}

/* The preview has the current folder in place of the open project. */
static void print_mount(const struct adopt_plan *plan, const struct grant *grant) {
    bool is_open_project =
        strcmp(grant->target, WORKSPACE_TARGET) == 0 && adopt_plan_follows_projects(plan);
    bool is_asked_for = strstr(grant->subject, "/" STAND_IN_FOLDER) != NULL;
    bool is_code = path_below(grant->target, CODE_TARGET) != NULL;
    bool is_moved = strcmp(grant->subject, grant->target) != 0 && !is_code &&
                    strcmp(grant->target, WORKSPACE_TARGET) != 0;
    AUTO_FREE char *text = text_format("%s%s%s (%s)",
                                       is_open_project ? "whichever project is open"
                                       : is_asked_for  ? "the folder that the client fills in"
                                                       : grant->subject,
                                       is_moved ? " at " : "", is_moved ? grant->target : "",
                                       grant->writes ? "writable" : "read-only");
    print_row(is_code ? "code" : "mount", text);
}

static void print_mounts(const struct adopt_plan *plan, const struct grants *grants) {
    size_t count = 0;
    for (size_t i = 0; i < grants->len; i++) {
        const struct grant *grant = &grants->items[i];
        const struct mount *workspace = mounts_with_role(&plan->spec.mounts, MOUNT_WORKSPACE);
        if (grant->kind == GRANT_MOUNT)
            print_mount(plan, grant);
        else if (grant->kind == GRANT_PROJECT)
            print_mount(plan, &(struct grant){.subject = workspace != NULL ? workspace->source
                                                                           : (char[]){"no project"},
                                              .target = (char[]){WORKSPACE_TARGET},
                                              .writes = grant->writes});
        else if (grant->kind == GRANT_DATA)
            print_row("mount", "a data folder of its own");
        else
            continue;
        count++;
    }
    if (count == 0)
        print_row("mount", "nothing");
}

static void print_network(const struct spec *spec) {
    AUTO_BUF struct buf text = {0};
    bool only_asks = spec->asks && spec->hosts.len == 0;
    buf_add_str(&text, only_asks ? "none" : network_name(spec->network));
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *rule = &spec->hosts.items[i];
        buf_add_str(&text, i > 0 ? ", " : ": ");
        host_rule_put(&text, rule);
        buf_add_str(&text, rule->may_be_private ? " (private)" : "");
    }
    if (spec->asks)
        buf_printf(&text, "; you are asked about %s", only_asks ? "each host" : "any other host");
    print_row("network", buf_str(&text));
}

static void add_secret(const struct spec *spec, const struct grant *grant, struct strv *secrets) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, grant->target);
    if (grant->secret_from == SECRET_FROM_COMMAND)
        buf_printf(&text, " (from running `%s`)", grant->subject);
    else if (strcmp(grant->subject, grant->target) != 0)
        buf_printf(&text, " (from %s)", grant->subject);
    if (key_places_have(&spec->key_places, grant->target))
        buf_add_str(&text, " (the box gets a placeholder)");
    strv_add(secrets, buf_str(&text));
}

/* Whether the rows for the source, the mounts and the network show it, or every server has it. */
static bool needs_no_mention(enum grant_kind kind) {
    static const enum grant_kind kinds[] = {
        GRANT_SOURCE, GRANT_MOUNT, GRANT_PROJECT, GRANT_DATA,    GRANT_NETWORK,
        GRANT_HOST,   GRANT_ASK,   GRANT_TOOL,    GRANT_PROMPTS, GRANT_RESOURCES,
        GRANT_MEMORY, GRANT_CPUS,  GRANT_PIDS};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i] == kind)
            return true;
    return false;
}

static void add_as_flag(const struct grant *grant, struct strv *flags) {
    const struct option *option = option_that_grants(grant->kind);
    strv_addf(flags, "%s%s%s", option->flag != NULL ? option->flag : option->key,
              grant->subject[0] != '\0' ? " " : "", grant->subject);
}

/* The grants that have no row of their own go by their flags, so a new kind is never left out. */
static void print_other_grants(const struct spec *spec, const struct grants *grants) {
    AUTO_STRV struct strv secrets = {0};
    AUTO_STRV struct strv variables = {0};
    AUTO_STRV struct strv packages = {0};
    AUTO_STRV struct strv others = {0};
    for (size_t i = 0; i < grants->len; i++) {
        const struct grant *grant = &grants->items[i];
        if (grant->kind == GRANT_SECRET)
            add_secret(spec, grant, &secrets);
        else if (grant->kind == GRANT_VARIABLE)
            strv_add(&variables, grant->subject);
        else if (grant->kind == GRANT_PACKAGE)
            strv_add(&packages, grant->subject);
        else if (grant->kind == GRANT_GIT)
            strv_add(&others, "git commits under your name");
        else if (!needs_no_mention(grant->kind))
            add_as_flag(grant, &others);
    }
    print_list("secrets", &secrets);
    print_list("variables", &variables);
    print_list("packages", &packages);
    print_list("also", &others);
}

void adopt_report_plan(const struct adopt_plan *plan) {
    const struct conversion *conversion = &plan->conversion;
    AUTO_GRANTS struct grants grants = {0};
    if (plan->outcome == OUTCOME_LEFT) {
        output_line("%s stays as it is: %s", conversion->name, plan->reason);
        return;
    }
    output_line("%s%s", conversion->name, plan->server != NULL ? ", amended" : "");
    grants_list(&plan->spec, &grants);
    print_source(plan);
    if (plan->spec.source.kind != SOURCE_REMOTE) {
        print_mounts(plan, &grants);
        print_network(&plan->spec);
    }
    print_other_grants(&plan->spec, &grants);
    print_list("reads", &plan->read);
    print_list("makes", &conversion->folders);
    print_list("needs", &plan->needs);
    for (size_t i = 0; i < conversion->notes.len; i++)
        print_row("note", conversion->notes.items[i]);
}

void adopt_report_said(const struct strv *said) {
    for (size_t i = said->len - min_size(said->len, SAID_LINES_SHOWN); i < said->len; i++) {
        AUTO_BUF struct buf line = {0};
        buf_add_str(&line, "    ");
        text_put_safe_line(&line, span_head(span_of(said->items[i]), SAID_LINE_MAX_BYTES));
        buf_add_char(&line, '\n');
        say_raw(buf_view(&line));
    }
}

static const char *outcome_name(const struct adopt_plan *plan) {
    return plan->outcome == OUTCOME_PROVEN  ? "boxed and proven"
           : plan->outcome == OUTCOME_BOXED ? "boxed"
                                            : "left";
}

void adopt_report_table(const struct adopt_plan *plans, size_t count, bool names_clients) {
    static const char *const heading[] = {"CLIENT", "SERVER", "RESULT", "WHY"};
    size_t skipped = names_clients ? 0 : 1;
    AUTO_TABLE struct table table = {.columns = COUNT_OF(heading) - skipped};
    table_add(&table, heading + skipped);
    for (size_t i = 0; i < count; i++) {
        const struct adopt_plan *plan = &plans[i];
        AUTO_BUF struct buf why = {0};
        buf_add_str(&why, plan->reason);
        /* The reason of an entry that was never tried says what it needs. */
        if (plan->outcome != OUTCOME_LEFT && plan->needs.len > 0) {
            buf_add_str(&why, "; it needs ");
            strv_join(&plan->needs, ", ", &why);
        }
        const char *cells[] = {plan->target->client->name, plan->conversion.name,
                               outcome_name(plan), buf_str(&why)};
        table_add(&table, cells + skipped);
    }
    table_print(&table);
}

int adopt_report_json(const struct adopt_plan *plans, size_t count, struct error *err) {
    AUTO_JTREE cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        const struct adopt_plan *plan = &plans[i];
        bool is_left = plan->outcome == OUTCOME_LEFT || plan->outcome == OUTCOME_FAILED;
        cJSON *item = jtree_append_object(list);
        cJSON_AddStringToObject(item, "client", plan->target->client->name);
        cJSON_AddStringToObject(item, "name", plan->conversion.name);
        cJSON_AddStringToObject(item, "action", is_left ? "leave" : "box");
        cJSON_AddStringToObject(item, "reason", plan->reason);
        jtree_add_strings(item, "needs", &plan->needs);
    }
    return output_jtree(list, err);
}
