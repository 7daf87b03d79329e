#include "cli/verb.h"

#include "base/text.h"
#include "box/plan.h"
#include "cli/config_http.h"
#include "cli/output.h"
#include "clients/binary.h"
#include "clients/entry_name.h"
#include "clients/install.h"
#include "front/console.h"
#include "gateway/names.h"
#include "lock/enforce.h"
#include "os/say.h"
#include "os/settings.h"
#include "os/shell_word.h"
#include "spec/default_label.h"

#define GATEWAY_NAME "mcp-box"

struct config_job {
    const struct invocation *call;
    struct target target;
    struct specset specset;
    struct strv servers;
    bool is_gateway;
};

static void job_free(struct config_job *job) {
    target_free(&job->target);
    specset_free(&job->specset);
    strv_free(&job->servers);
}

static const struct entry *find_private(const struct config_job *job, enum entry_kind kind,
                                        const char *name) {
    const struct entry *entry = specset_require(&job->specset, kind, name, NULL);
    return entry != NULL && (entry->tier == TIER_USER || entry->tier == TIER_SYSTEM) ? entry : NULL;
}

/* A teammate has the built-ins and the project's spec, but not this machine's. */
static int check_shared(const struct config_job *job, const char *server, const struct spec *spec,
                        struct error *err) {
    const struct entry *own = find_private(job, ENTRY_SERVER, server);
    for (size_t i = 0; own == NULL && i < spec->policies.len; i++)
        own = find_private(job, ENTRY_POLICY, spec->policies.items[i]);
    if (own == NULL)
        return 0;
    return error_set(err,
                     "'%s' is defined in your own settings, which others lack; put it in the "
                     "project's spec and pass that with -f, or use --scope user",
                     own->name);
}

/* The name of a server's entry, unless --name gives one. `entries` are those made so far. */
static const char *name_entry(const struct config_job *job, const char *server,
                              const struct spec *spec, const struct client_entries *entries) {
    if (!source_is_meant(server))
        return spec->name;
    for (size_t i = 0; i < entries->len; i++)
        if (strcmp(entries->items[i].name, spec->label) == 0 &&
            !strv_has(&entries->items[i].argv, spec->source.text))
            return spec->name;
    return entry_name_choose(&job->target, &spec->source, spec->name, spec->label);
}

/* `server` and `spec` are NULL for the gateway. */
static int add_client_entry(const struct config_job *job, const char *server,
                            const struct spec *spec, struct client_entries *entries,
                            struct error *err) {
    const struct target *target = &job->target;
    const char *file = job->specset.spec_path;
    const char *name = invocation_flag(job->call, "name");
    name = name != NULL   ? name
           : spec != NULL ? name_entry(job, server, spec, entries)
                          : GATEWAY_NAME;
    for (size_t i = 0; i < entries->len; i++)
        if (strcmp(entries->items[i].name, name) == 0)
            return error_set(err, "two servers would be called '%s'; add each with --name", name);
    struct client_entry *entry = ARRAY_ADD(entries->items, entries->len);
    if (client_entry_begin(entry, target, name, err) < 0)
        return -1;
    if (spec == NULL && !setting_is_set(SETTING_SERVE_NAME_MAX))
        strv_addf(&entry->env, "%s=%zu", setting_name(SETTING_SERVE_NAME_MAX),
                  names_limit_for_entry(name));
    strv_add(&entry->argv, spec != NULL ? "run" : "serve");
    if (spec != NULL &&
        (source_is_meant(server) ? client_entry_add_source(entry, target, &spec->source, err)
                                 : client_entry_add_word(entry, target, server, err)) < 0)
        return -1;
    strv_add_all(&entry->env, &job->call->moved);
    if (job->specset.is_project) {
        strv_add(&entry->argv, "-f");
        if (client_entry_add_path(entry, target, file, file, err) < 0)
            return -1;
    }
    return client_entry_add_overrides(entry, target, &job->call->overrides, err);
}

/* What `run` would refuse is refused now, while somebody is there to read why. */
static int add_server(const struct config_job *job, const char *server,
                      struct client_entries *entries, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO(mounts_free) struct mounts checked = {0};
    if (lock_resolve(&job->specset, server, &job->call->overrides, &spec, err) < 0)
        return -1;
    if (plan_check_mounts(&spec, &checked, err) < 0)
        return -1;
    if (job->target.scope == SCOPE_PROJECT && check_shared(job, server, &spec, err) < 0)
        return -1;
    if ((job->is_gateway ? names_check_server(server, err)
                         : add_client_entry(job, server, &spec, entries, err)) < 0)
        return -1;
    struct client_entry *entry = &entries->items[entries->len - 1];
    client_entry_forward(entry, &spec);
    return client_entry_add_cluster(entry, &job->target, &spec, err);
}

static void warn(const struct client *client, const struct client_entries *entries) {
    bool forwards = client->reference != NULL || client->forward_key != NULL;
    for (const struct client_entry *one = entries->items; one < entries->items + entries->len;
         one++) {
        for (size_t i = 0; !forwards && i < one->forwarded.len; i++)
            say("warning: %s may not pass on your %s; add it to the entry's \"env\", or use "
                "--secret %s=file:PATH",
                client->title, one->forwarded.items[i], one->forwarded.items[i]);
        if (one == entries->items && binary_is_versioned(one->argv.items[0]))
            say("warning: %s goes away after an upgrade; install mcp-box in a profile, and run "
                "this again",
                one->argv.items[0]);
    }
}

static void put_words(struct buf *line, const char *flag, const struct strv *words) {
    for (size_t i = 0; i < words->len; i++) {
        buf_printf(line, "%s ", flag);
        shell_word_put(line, words->items[i]);
    }
}

/* --env takes any number of values, so another flag has to stand between it and the name. */
static void say_claude_line(const struct target *target, const struct client_entry *entry) {
    AUTO_BUF struct buf line = {0};
    put_words(&line, " --env", &entry->env);
    buf_printf(&line, " --transport stdio --scope %s %s --", scope_names[target->scope],
               entry->name);
    put_words(&line, "", &entry->argv);
    say("or run:\nclaude mcp add%s", buf_str(&line));
}

static int print_settings(const struct invocation *call, const struct client *client,
                          struct span text, struct error *err) {
    AUTO_BUF struct buf json = {0};
    if (client->syntax != SYNTAX_TOML && client->syntax != SYNTAX_YAML)
        return output_json(text_trim(text), err);
    if (invocation_flag(call, "json") != NULL)
        return edit_read(client->syntax, text, &json, err) < 0 ? -1
                                                               : output_json(buf_view(&json), err);
    output_text(text);
    return 0;
}

static int print(const struct invocation *call, const struct target *target,
                 const struct client_entries *entries, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (install_preview(target, entries, &text, err) < 0)
        return -1;
    if (target->path != NULL)
        say("this goes in %s; --install puts it there", target->path);
    else if (target->distro != NULL)
        say("this goes in %s's settings on Windows", target->client->title);
    for (size_t i = 0; strcmp(target->client->name, "claude-code") == 0 && i < entries->len; i++)
        say_claude_line(target, &entries->items[i]);
    return print_settings(call, target->client, buf_view(&text), err);
}

static void say_when_it_works(const struct config_job *job) {
    say("it works while `mcp-box %s` runs with the same --http", job->is_gateway ? "serve" : "run");
}

static int print_http_entry(const struct config_job *job, const char *name, struct error *err) {
    AUTO_BUF struct buf text = {.secret = true};
    if (config_http_preview(job->call, &job->target, name, &text, err) < 0)
        return -1;
    if (job->target.path != NULL)
        say("this goes in %s; --install puts it there", job->target.path);
    say_when_it_works(job);
    return print_settings(job->call, job->target.client, buf_view(&text), err);
}

/* An entry that has a --name can be removed after its server is gone. */
static int handle_http_entry(const struct config_job *job, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_STRV struct strv report = {0};
    const struct invocation *call = job->call;
    const char *name = invocation_flag(call, "name");
    bool removes = invocation_flag(call, "remove") != NULL;
    bool needs_server = !job->is_gateway && (name == NULL || !removes);
    if (needs_server &&
        lock_resolve(&job->specset, job->servers.items[0], &call->overrides, &spec, err) < 0)
        return -1;
    if (name == NULL)
        name = job->is_gateway ? GATEWAY_NAME : spec.label;
    if (!removes && invocation_flag(call, "install") == NULL)
        return print_http_entry(job, name, err);
    if (config_http_edit(call, &job->target, name, &report, err) < 0)
        return -1;
    say_each(&report);
    if (!removes)
        say_when_it_works(job);
    return 0;
}

/* A client gives up on a server that takes long to start. */
static int prepare(const struct config_job *job, const char *server, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_PLAN struct plan plan = {0};
    if (lock_resolve(&job->specset, server, &job->call->overrides, &spec, err) < 0)
        return error_wrap(err, "nothing was installed");
    if (plan_prepare(&plan, &spec, err) < 0)
        return error_wrap(err, "nothing was installed");
    return 0;
}

static int confirm_losses(const struct config_job *job, const struct strv *losses,
                          struct error *err) {
    say_each(losses);
    if (losses->len == 0 || invocation_flag(job->call, "yes") != NULL)
        return 0;
    if (console_is_interactive() && output_confirm("Go on without those?"))
        return 0;
    return error_set(err, "nothing was changed; add those to this command to keep them, use --name "
                          "for a second entry, or pass --yes to let them go");
}

/* For a file that we cannot edit. `refusal` says why. */
static int print_to_paste(const struct config_job *job, const struct client_entries *entries,
                          struct error *refusal) {
    AUTO_BUF struct buf text = {0};
    if (install_preview(&job->target, entries, &text, refusal) < 0)
        return -1;
    if (print_settings(job->call, job->target.client, buf_view(&text), refusal) < 0)
        return -1;
    return error_add_fix(refusal, "nothing was changed, so paste the text above into it yourself");
}

static int add_entries(const struct config_job *job, struct error *err) {
    AUTO_CLIENT_ENTRIES struct client_entries entries = {0};
    if (job->is_gateway && add_client_entry(job, NULL, NULL, &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < job->servers.len; i++)
        if (add_server(job, job->servers.items[i], &entries, err) < 0)
            return -1;
    warn(job->target.client, &entries);
    if (invocation_flag(job->call, "install") == NULL)
        return print(job->call, &job->target, &entries, err);
    AUTO_STRV struct strv losses = {0};
    if (install_check(&job->target, &entries, &losses, err) < 0)
        return err->kind == ERROR_UNSUPPORTED ? print_to_paste(job, &entries, err) : -1;
    if (confirm_losses(job, &losses, err) < 0)
        return -1;
    for (size_t i = 0; i < job->servers.len; i++)
        if (prepare(job, job->servers.items[i], err) < 0)
            return -1;
    AUTO_STRV struct strv report = {0};
    int result = install_entries(&job->target, &entries, &losses, &report, err);
    say_each(&report);
    return result;
}

/* An operand is an entry's name, or else the source that it was installed from. */
static int remove_entries(const struct config_job *job, struct error *err) {
    AUTO_STRV struct strv names = {0};
    const char *name = invocation_flag(job->call, "name");
    if (name != NULL || job->is_gateway)
        strv_add(&names, name != NULL ? name : GATEWAY_NAME);
    for (size_t i = 0; name == NULL && !job->is_gateway && i < job->servers.len; i++) {
        AUTO_SOURCE struct source source = {0};
        struct server_origin server_origin;
        const char *server = job->servers.items[i];
        bool is_known =
            server_origin_trace(&job->specset, server, &server_origin, &source, err) == 0;
        if (!is_known || !source_is_meant(server)) {
            strv_add(&names, server);
            continue;
        }
        char label[NAME_MAX_BYTES + 1];
        default_label(&job->specset, &server_origin, &source, label);
        strv_add(&names, entry_name_choose(&job->target, &source, server_origin.name, label));
    }
    AUTO_STRV struct strv report = {0};
    int result = install_remove(&job->target, &names, &report, err);
    say_each(&report);
    return result;
}

static const char *find_misuse(const struct invocation *call, bool is_gateway) {
    bool installs = invocation_flag(call, "install") != NULL;
    bool removes = invocation_flag(call, "remove") != NULL;
    bool has_options = call->overrides.flags.len > 0 || call->overrides.words.len > 0;
    const char *name = invocation_flag(call, "name");
    if (is_gateway && (call->operands.len > 0 || has_options))
        return "--gateway serves a whole spec as it is written; give it no server and no options "
               "but -f";
    if (!is_gateway && call->operands.len == 0 && call->file == NULL)
        return "config needs SERVER, -f FILE or --gateway";
    if (installs && removes)
        return "choose one of --install and --remove";
    if ((installs || removes) && invocation_flag(call, "client") == NULL)
        return "say which client with --client CLIENT";
    if (name != NULL && call->operands.len != 1 && !is_gateway)
        return "--name is for one server at a time";
    if (name != NULL && !spec_is_name(name))
        return "--name takes a short word of letters, digits and hyphens";
    return invocation_has_http(call) ? config_http_misuse(call) : NULL;
}

static int open_target(struct config_job *job, struct error *err) {
    const struct invocation *call = job->call;
    const char *name = invocation_flag(call, "client");
    const struct client *client = name != NULL ? client_find(name, err) : &client_common;
    if (client != NULL &&
        target_open(&job->target, client, invocation_flag(call, "scope"), err) == 0)
        return 0;
    if (err->kind != ERROR_NOT_FOUND)
        return invocation_misuse(call->verb, "%s", err->text);
    /* An entry can be printed without knowing where its file is. */
    bool edits =
        invocation_flag(call, "install") != NULL || invocation_flag(call, "remove") != NULL;
    return edits ? -1 : 0;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO(job_free)
    struct config_job job = {.call = call, .is_gateway = invocation_flag(call, "gateway") != NULL};
    const char *misuse = find_misuse(call, job.is_gateway);
    if (misuse != NULL)
        return invocation_misuse(call->verb, "%s", misuse);
    int status = open_target(&job, err);
    if (status != 0)
        return status;
    /* Removing runs nothing, so it needs no trust. */
    bool removes = invocation_flag(call, "remove") != NULL;
    strv_add_all(&job.servers, &call->operands);
    if ((removes ? specset_load_unchecked(&job.specset, call->file, err)
                 : invocation_specset(call, &job.specset, err)) < 0)
        return -1;
    if (call->operands.len == 0 && specset_own_servers(&job.specset, &job.servers, err) < 0)
        return -1;
    if (invocation_has_http(call))
        return handle_http_entry(&job, err);
    return removes ? remove_entries(&job, err) : add_entries(&job, err);
}

const struct verb verb_config = {
    .name = "config",
    .operands = "[SERVER...]",
    .offers = OFFER_SERVERS,
    .offers_for_each = true,
    .summary = "Add servers to an AI client, or print the entries that do",
    .details =
        "Clients: claude-desktop, claude-code, cursor, vscode, vscode-insiders, vscode-server,\n"
        "windsurf, zed, codex, gemini, opencode, openclaw, amazon-q, amp, antigravity, cline,\n"
        "continue, copilot, crush, devin, factory, goose, junie, kimi, kimi-code, kiro,\n"
        "lm-studio, qwen, roo, trae, vibe and warp.\n"
        "Installing changes no other byte of the client's file.\n"
        "With -f FILE and no SERVER, there is an entry for each of the file's servers.\n"
        "With --http, the entry is for an endpoint that has the same flags.",
    .max_operands = SIZE_MAX,
    .takes_options = true,
    .takes_http = true,
    .takes_line = true,
    .flags = {{"client", "CLIENT", "Use this client's format and file", 0},
              {"install", NULL, "Get the image ready, and write the entry", 0},
              {"yes", NULL, "Do not ask before an entry loses arguments", 'y'},
              {"remove", NULL, "Take the entry out again", 0},
              {"scope", "SCOPE", "user (the default), project, or Claude Code's local", 0},
              {"name", "NAME", "The entry's name, if not the server's", 0},
              {"gateway", NULL, "One entry, which runs `mcp-box serve`", 0},
              {"json", NULL, "Print JSON, also for a client that reads TOML or YAML", 0}},
    .run = run,
};
