#include "cli/verb.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/output.h"
#include "clients/adoptions.h"
#include "clients/smoke_test.h"
#include "mounts/mounts.h"
#include "os/say.h"

#define SERVERS_MAX 128 /* each costs an image and a box */

struct adopt_job {
    const struct invocation *call;
    struct target target;
    struct client_config config;
    struct specset specset;
    struct strv names; /* those asked for; none means all */
    struct conversion planned[SERVERS_MAX];
    size_t planned_count;
};

static void job_free(struct adopt_job *job) {
    for (size_t i = 0; i < job->planned_count; i++)
        conversion_free(&job->planned[i]);
    strv_free(&job->names);
    specset_free(&job->specset);
    client_config_free(&job->config);
    target_free(&job->target);
}

/* The server's own arguments were in the file already, so they go back in as they are. */
static int make_client_entry(const struct adopt_job *job, const struct conversion *conversion,
                             struct client_entry *entry, struct error *err) {
    const struct target *target = &job->target;
    if (client_entry_begin(entry, target, conversion->name, err) < 0)
        return -1;
    if (client_entry_add_word(entry, target, "run", err) < 0)
        return -1;
    if (client_entry_add_source(entry, target, &conversion->source, err) < 0)
        return -1;
    if (client_entry_add_overrides(
            entry, target, &(struct overrides){.flags = conversion->overrides.flags}, err) < 0)
        return -1;
    if (conversion->overrides.words.len > 0)
        strv_add(&entry->argv, "--");
    strv_add_all(&entry->argv, &conversion->overrides.words);
    strv_add_all(&entry->env, &conversion->moved);
    AUTO_BUF struct buf json = {.secret = true};
    return client_entry_put(entry, target->client, &json, err);
}

static void print_names(const char *label, const struct strv *assignments) {
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < assignments->len; i++)
        buf_printf(&names, "%s%.*s", i > 0 ? ", " : "", (int)strcspn(assignments->items[i], "="),
                   assignments->items[i]);
    if (names.len > 0)
        output_line("  %-10s %s", label, buf_str(&names));
}

static void print_network(const struct spec *spec) {
    AUTO_BUF struct buf hosts = {0};
    for (size_t i = 0; i < spec->hosts.len; i++) {
        buf_add_str(&hosts, i > 0 ? ", " : ": ");
        host_rule_put(&hosts, &spec->hosts.items[i]);
    }
    output_line("  %-10s %s%s", "network", network_name(spec->network), buf_str(&hosts));
}

static void print_plan(const struct conversion *conversion, const struct spec *spec,
                       const struct mounts *real, bool has_profile) {
    output_line("%s", conversion->name);
    output_line("  %-10s %s, pinned to its version as it is tried", "runs",
                conversion->source.text);
    for (size_t i = 0; i < real->len; i++) {
        const struct mount *mount = &real->items[i];
        bool is_moved = strcmp(mount->source, mount->target) != 0;
        output_line("  %-10s %s%s%s (%s)", "mount", mount->source, is_moved ? " at " : "",
                    is_moved ? mount->target : "", mount->writable ? "writable" : "read-only");
    }
    if (real->len == 0)
        output_line("  %-10s nothing", "mount");
    print_network(spec);
    AUTO_STRV struct strv secrets = {0};
    for (size_t i = 0; i < spec->secrets.len; i++)
        strv_add(&secrets, spec->secrets.items[i].name);
    print_names("secrets", &secrets);
    print_names("variables", &spec->env);
    for (size_t i = 0; i < conversion->notes.len; i++)
        output_line("  %-10s %s", "note", conversion->notes.items[i]);
    if (!has_profile && spec->network == NETWORK_NONE)
        output_line("  %-10s it has no profile; if it needs a host, add --allow-host HOST", "note");
}

static int add_options(const struct invocation *call, struct conversion *conversion,
                       struct error *err) {
    for (size_t i = 0; i < call->overrides.flags.len; i++) {
        const struct choice *choice = &call->overrides.flags.items[i];
        if (layer_add(&conversion->overrides.flags, choice->option, choice->text, choice->origin,
                      NULL, err) < 0)
            return -1;
    }
    return conversion_set(conversion, "lazy", "true", err);
}

/* Prints the plan for one entry, or fails with the reason why there is none. */
static int plan_one(const struct adopt_job *job, struct span key, struct span entry_json,
                    struct conversion *conversion, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_SOURCE struct source source = {0};
    AUTO_CLIENT_ENTRY struct client_entry entry = {0};
    AUTO(mounts_free) struct mounts checked = {0};
    struct server_origin server_origin;
    const char *server = conversion->source.text;
    conversion->overrides.is_preview = true;
    if (convert_entry(conversion, &job->target, key, entry_json, err) < 0)
        return -1;
    if (add_options(job->call, conversion, err) < 0)
        return -1;
    if (server_origin_trace(&job->specset, server, &server_origin, &source, err) < 0)
        return -1;
    if (resolve_without_lock(&job->specset, server, &conversion->overrides, &spec, err) < 0)
        return -1;
    if (mounts_check(&spec, &checked, err) < 0)
        return -1;
    if (make_client_entry(job, conversion, &entry, err) < 0)
        return -1;
    print_plan(conversion, &spec, &checked, server_origin.profile != NULL);
    return 0;
}

static bool is_chosen(const struct adopt_job *job, struct span key) {
    for (size_t i = 0; i < job->names.len; i++)
        if (json_string_is(key, job->names.items[i]))
            return true;
    return job->names.len == 0;
}

static int plan(struct adopt_job *job, struct error *err) {
    struct span servers = client_config_servers(&job->config);
    for (size_t i = 0; i < job->names.len; i++)
        if (json_get(servers, job->names.items[i]).ptr == NULL)
            return error_set(err, "%s has no server '%s'", job->target.path, job->names.items[i]);
    output_line("Servers in %s:", job->target.path);
    struct span key;
    struct span entry_json;
    for (struct json_cursor at = json_members(servers); json_next_member(&at, &key, &entry_json);) {
        if (!is_chosen(job, key))
            continue;
        if (job->planned_count == SERVERS_MAX)
            return error_set(err, "there are over %d servers; name those to adopt", SERVERS_MAX);
        struct conversion *conversion = &job->planned[job->planned_count];
        struct error reason;
        putchar('\n');
        if (plan_one(job, key, entry_json, conversion, &reason) == 0) {
            job->planned_count++;
            continue;
        }
        output_line("%s stays as it is: %s", conversion->name ? conversion->name : "", reason.text);
        conversion_free(conversion);
        *conversion = (struct conversion){0};
    }
    putchar('\n');
    return 0;
}

/* Returns the exit status: a server that fails its smoke test stays, and the others still move. */
static int carry_out(struct adopt_job *job, struct error *err) {
    AUTO_CLIENT_ENTRIES struct client_entries entries = {0};
    struct engine engine;
    fflush(stdout);
    if (engine_open(&engine, err) < 0)
        return -1;
    for (size_t i = 0; i < job->planned_count; i++) {
        struct conversion *conversion = &job->planned[i];
        size_t tools = 0;
        say("trying '%s'", conversion->name);
        int result = smoke_test_pin(&engine, conversion, err);
        if (result == 0)
            result = smoke_test_run(conversion, &tools, err);
        if (result < 0) {
            say("'%s' stays as it is: %s", conversion->name, err->text);
            continue;
        }
        say("'%s' works as %s, with %zu tool%s", conversion->name, conversion->source.text, tools,
            tools == 1 ? "" : "s");
        struct client_entry *entry = ARRAY_ADD(entries.items, entries.len);
        if (make_client_entry(job, conversion, entry, err) < 0)
            return -1;
    }
    if (entries.len > 0 && adoptions_add(&job->config, &entries, err) < 0)
        return -1;
    printf("Moved %zu of %zu into boxes.\n", entries.len, job->planned_count);
    if (entries.len > 0) {
        output_line("The file as it was, tokens included, is in %s.", job->config.records);
        printf("Restart %s. The same command with --undo reverses this.\n",
               job->target.client->title);
    }
    return entries.len == job->planned_count ? 0 : EXIT_FAILURE;
}

/* Claude Code adds servers to the local scope unless it is told otherwise. */
static void mention_other_scopes(const struct adopt_job *job) {
    for (enum scope scope = SCOPE_PROJECT; scope < SCOPE_KINDS; scope++) {
        AUTO_TARGET struct target target = {0};
        AUTO_CLIENT_CONFIG struct client_config config = {0};
        if (job->target.scope == SCOPE_USER &&
            target_open(&target, job->target.client, scope_names[scope], NULL) == 0 &&
            (scope == SCOPE_LOCAL || strcmp(target.path, job->target.path) != 0) &&
            client_config_read(&config, &target, NULL) == 0 &&
            client_config_servers(&config).len > strlen("{}"))
            printf("This folder has servers of its own; --scope %s shows those.\n",
                   scope_names[scope]);
    }
}

static int adopt(struct adopt_job *job, struct error *err) {
    if (specset_load(&job->specset, err) < 0)
        return -1;
    if (client_config_read(&job->config, &job->target, err) < 0)
        return -1;
    if (plan(job, err) < 0)
        return -1;
    mention_other_scopes(job);
    if (job->planned_count == 0)
        puts("There is nothing to move.");
    if (job->planned_count == 0 || invocation_flag(job->call, "dry-run") != NULL)
        return 0;
    if (client_config_check_writable(&job->config, err) < 0)
        return -1;
    if (invocation_flag(job->call, "yes") != NULL)
        return carry_out(job, err);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(err, "nothing was changed; pass --yes to carry this plan out");
    if (output_confirm("Try each, and switch those that work?"))
        return carry_out(job, err);
    return error_set(err, "nothing was changed");
}

static int undo(const struct adopt_job *job, struct error *err) {
    AUTO_STRV struct strv report = {0};
    bool is_dry_run = invocation_flag(job->call, "dry-run") != NULL;
    int result = adoptions_undo(&job->target, &job->names, is_dry_run, &report, err);
    say_each(&report);
    return result;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO(job_free) struct adopt_job job = {.call = call};
    const struct client *client = client_find(call->operands.items[0], err);
    if (client == NULL || target_open(&job.target, client, invocation_flag(call, "scope"), err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    if (call->file != NULL || call->overrides.exec || call->overrides.words.len > 0)
        return invocation_misuse(call->verb, "adopt takes no -f, --exec or words after --");
    bool undoes = invocation_flag(call, "undo") != NULL;
    if (undoes && call->overrides.flags.len > 0)
        return invocation_misuse(call->verb, "--undo takes no options for servers");
    for (size_t i = 1; i < call->operands.len; i++)
        strv_add(&job.names, call->operands.items[i]);
    return undoes ? undo(&job, err) : adopt(&job, err);
}

const struct verb verb_adopt = {
    .name = "adopt",
    .operands = "CLIENT [NAME...]",
    .offers = OFFER_CLIENTS,
    .summary = "Move a client's npx, uvx and docker servers into boxes",
    .details = "Shows a plan and asks; then tries each server in its box before it switches it.\n"
               "With NAMEs, only those servers. Options are added to each server that is moved.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_options = true,
    .flags = {{"dry-run", NULL, "Only show the plan", 0},
              {"yes", NULL, "Do not ask", 'y'},
              {"undo", NULL, "Put the adopted entries back as they were", 0},
              {"scope", "SCOPE", "user (the default), project, or Claude Code's local", 0}},
    .run = run,
};
