#include "adopt/trial.h"

#include <unistd.h>

#include "adopt/pin.h"
#include "adopt/refused_hosts.h"
#include "adopt/start.h"
#include "base/text.h"
#include "base/utf8.h"
#include "box_client/box_client.h"
#include "convert/variables.h"
#include "os/dirs.h"
#include "os/path.h"

#define ANSWER_LIMIT_S 90 /* the image is there by then, and no client waits this long */
#define QUOTED_MAX_BYTES 300

struct trial {
    struct adopt_plan *plan;
    struct start start;
    struct box_client client;
    struct buf tools;
};

static void trial_free(struct trial *trial) {
    box_client_close(&trial->client);
    start_end(&trial->start);
    buf_free(&trial->tools);
}

/* The entry may come from a cloned repository, so its variables get into the box without ever
 * being set, under their own names, in a process on the host. */
static int add_flag(const struct start *start, const struct choice *choice, struct layer *flags,
                    struct strv *variables, struct error *err) {
    const struct option *option = choice->option;
    bool is_variable = strcmp(option->key, "env") == 0;
    const char *own = is_variable || strcmp(option->key, "secrets") == 0
                          ? variables_find(&start->variables, span_of(choice->text))
                          : NULL;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, own != NULL && is_variable ? own : choice->text);
    if (own != NULL && !is_variable) {
        buf_printf(&text, "=env:MCP_BOX_TRIAL_%zu", variables->len);
        strv_addf(variables, "MCP_BOX_TRIAL_%zu%s", variables->len, strchr(own, '='));
    }
    return layer_add(flags, option, buf_str(&text), choice->origin, NULL, err);
}

static int open_and_list(struct trial *trial, struct error *err) {
    const struct start *start = &trial->start;
    AUTO(layer_free) struct layer flags = {0};
    AUTO(texts_wipe) struct strv variables = {0};
    for (size_t i = 0; i < start->overrides.flags.len; i++)
        if (add_flag(start, &start->overrides.flags.items[i], &flags, &variables, err) < 0)
            return -1;
    const struct box_client_server server = {
        .name = start->server,
        .overrides = &(struct overrides){.flags = flags, .words = start->overrides.words},
        .variables = &variables,
    };
    if (box_client_open(&trial->client, &server, err) < 0)
        return -1;
    /* A server may have only prompts or resources. */
    if (json_get(json_get(buf_view(&trial->client.greeting), "capabilities"), "tools").ptr != NULL)
        return box_client_list_tools(&trial->client, &trial->tools, err);
    if (box_client_list_tools(&trial->client, &trial->tools, err) == 0)
        return 0;
    buf_clear(&trial->tools);
    return trial->client.was_refused ? 0 : -1;
}

/* Those with this name, or with NULL all. */
static size_t count_tools(const struct trial *trial, const char *name) {
    size_t count = 0;
    struct span tool;
    for (struct json_cursor at =
             json_items(trial->tools.len > 0 ? buf_view(&trial->tools) : SPAN_NONE);
         json_next_item(&at, &tool);)
        count += name == NULL || json_string_is(json_get(tool, "name"), name);
    return count;
}

/* NULL if no harmless call is known. The built-in file server is this very package. */
static const char *tool_to_call(const struct trial *trial) {
    const struct spec *spec = &trial->plan->spec;
    if (strcmp(spec->source.package, "@modelcontextprotocol/server-filesystem") == 0)
        return "list_allowed_directories";
    return spec->trial.tool;
}

/* Where the server has been told to work, as it knows that folder; NULL if nowhere. */
static const char *working_folder(const struct spec *spec) {
    const struct mount *workspace = mounts_with_role(&spec->mounts, MOUNT_WORKSPACE);
    const struct mount *other = mounts_with_role(&spec->mounts, MOUNT_PLAIN);
    return workspace != NULL ? workspace->source : other != NULL ? other->target : NULL;
}

/* A profile's call says "." or "/workspace" for the working folder. Returns whether it has. */
static bool put_arguments(const struct spec *spec, struct buf *params) {
    const char *rest = spec->trial.arguments != NULL ? spec->trial.arguments : "{}";
    static const char *const spellings[] = {"\".\"", "\"" WORKSPACE_TARGET "\""};
    const char *folder = working_folder(spec);
    bool names_it = false;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *found = strstr(rest, spellings[i]);
        names_it |= found != NULL;
        if (found == NULL || folder == NULL)
            continue;
        buf_add_span(params, span_between(rest, found));
        json_put_str(params, folder);
        rest = found + strlen(spellings[i]);
    }
    buf_add_str(params, rest);
    return names_it;
}

static int call(struct trial *trial, struct span params, struct error *err) {
    struct span result;
    struct span part;
    AUTO_BUF struct buf text = {0};
    if (box_client_request(&trial->client, MCP_TOOLS_CALL, params, &result, err) < 0)
        return -1;
    struct span type = json_get(result, "resultType");
    if (type.ptr != NULL && !json_string_is(type, "complete"))
        return error_set(err, "it asked for more input");
    if (!json_is_true(json_get(result, "isError")))
        return 0;
    struct json_cursor at = json_items(json_get(result, "content"));
    if (json_next_item(&at, &part))
        json_string(json_get(part, "text"), &text);
    text_join_lines(&text);
    return error_set(err, "%.*s",
                     SPAN_ARG(utf8_head(text_trim(buf_view(&text)), QUOTED_MAX_BYTES)));
}

static void conclude_not_called(struct trial *trial, const char *why) {
    size_t count = count_tools(trial, NULL);
    adopt_plan_conclude(trial->plan, OUTCOME_BOXED,
                        "it started with %zu tool%s, but was not called%s", count,
                        count == 1 ? "" : "s", why);
}

static void make_trial_call(struct trial *trial) {
    struct adopt_plan *plan = trial->plan;
    const char *tool = tool_to_call(trial);
    if (tool == NULL || count_tools(trial, tool) == 0) {
        conclude_not_called(trial, "");
        return;
    }
    AUTO_BUF struct buf params = {0};
    buf_add_str(&params, "\"name\":");
    json_put_str(&params, tool);
    buf_add_str(&params, ",\"arguments\":");
    bool uses_the_folder = put_arguments(&plan->spec, &params);
    buf_add_char(&params, ',');
    /* The user's own entry is for every project, so this one shows little if the call fails. */
    bool is_for_any_project = uses_the_folder && adopt_plan_follows_projects(plan);
    struct error cause;
    if (plan->guessed.len > 0)
        conclude_not_called(trial, ", as a value is known only to the client");
    else if (uses_the_folder && trial->start.has_no_project)
        conclude_not_called(trial, ", as this folder is no project");
    else if (call(trial, buf_view(&params), &cause) == 0)
        adopt_plan_conclude(plan, OUTCOME_PROVEN, "a call to %s worked", tool);
    else if (is_for_any_project)
        adopt_plan_conclude(plan, OUTCOME_BOXED, "it started, but %s failed in this project: %s",
                            tool, cause.text);
    else
        adopt_plan_conclude(plan, OUTCOME_FAILED, "its trial call to %s failed: %s", tool,
                            cause.text);
}

/* Why the copy of mcp-box ended, if it has said so; else NULL. */
static const char *last_own_line(const struct strv *said) {
    const char *last = said->len > 0 ? said->items[said->len - 1] : "";
    return span_starts(span_of(last), "mcp-box: ") ? last + strlen("mcp-box: ") : NULL;
}

static void try_server(struct trial *trial, struct strv *said) {
    struct adopt_plan *plan = trial->plan;
    struct error cause;
    trial->client = (struct box_client){.limit_s = ANSWER_LIMIT_S, .said = said};
    if (start_begin(&trial->start, plan, &cause) == 0 && open_and_list(trial, &cause) == 0) {
        make_trial_call(trial);
        return;
    }
    bool is_explained = box_client_explained(&trial->client) && last_own_line(said) != NULL;
    bool is_remote = plan->spec.source.kind == SOURCE_REMOTE;
    adopt_plan_conclude(plan, OUTCOME_FAILED, "%s%s", is_remote ? "" : "it did not start: ",
                        is_explained ? last_own_line(said) : cause.text);
    for (size_t i = 0; i < plan->guessed.len; i++)
        adopt_plan_add_need(plan, "a value for %s", plan->guessed.items[i]);
    if (is_remote && strstr(plan->reason, "mcp-box login") != NULL)
        adopt_plan_add_need(plan, "a login");
}

static int make_folders(const struct strv *folders, struct error *err) {
    for (size_t i = 0; i < folders->len; i++)
        if (dirs_create(folders->items[i], 0777, true, err) < 0)
            return -1;
    return 0;
}

void trial_run(struct adopt_plan *plan, const struct specset *specset, const struct engine *engine,
               struct strv *said) {
    const struct strv *folders = &plan->conversion.folders;
    struct error cause;
    /* A stand-in for a key would only be refused, and the entry connects as it did before. */
    if (plan->spec.source.kind == SOURCE_REMOTE && plan->guessed.len > 0) {
        adopt_plan_conclude(plan, OUTCOME_BOXED, "it was not tried, as only the client has %s",
                            plan->guessed.items[0]);
        return;
    }
    if (pin_source(plan, specset, engine, &cause) < 0 || make_folders(folders, &cause) < 0) {
        adopt_plan_conclude(plan, OUTCOME_FAILED, "%s", cause.text);
        return;
    }
    struct trial trial = {.plan = plan};
    try_server(&trial, said);
    trial_free(&trial);
    refused_hosts_note(plan, said);
    for (size_t i = 0; plan->outcome == OUTCOME_FAILED && i < folders->len; i++)
        rmdir(folders->items[i]);
}
