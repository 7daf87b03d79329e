#include "cli/verb.h"

#include <stdio.h>

#include "adopt/client_file.h"
#include "adopt/pin.h"
#include "adopt/planner.h"
#include "adopt/trial.h"
#include "base/text.h"
#include "cli/adopt_amend.h"
#include "cli/adopt_report.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "clients/adoptions.h"
#include "front/console.h"
#include "os/say.h"

#define SERVERS_MAX 128   /* that are planned; each costs an image and a box */
#define ENTRIES_MAX 10000 /* that are looked at */

struct adopt_job {
    const struct invocation *call;
    bool covers_all;
    bool wants_json;
    struct strv names; /* those asked for; none means all */
    struct specset specset;
    struct client_file_list files;
    struct adopt_plan *plans; /* in the order of the files */
    size_t plan_count;
    bool has_failure; /* that has been reported, and did not stop the rest */
};

static void job_free(struct adopt_job *job) {
    for (size_t i = 0; i < job->plan_count; i++)
        adopt_plan_free(&job->plans[i]);
    free(job->plans);
    client_file_list_free(&job->files);
    specset_free(&job->specset);
    strv_free(&job->names);
}

static bool has_flag(const struct adopt_job *job, const char *name) {
    return invocation_flag(job->call, name) != NULL;
}

static size_t count_plans(const struct adopt_job *job, enum outcome outcome) {
    size_t count = 0;
    for (size_t i = 0; i < job->plan_count; i++)
        count += job->plans[i].outcome == outcome;
    return count;
}

static bool is_chosen(const struct adopt_job *job, struct span key) {
    for (size_t i = 0; i < job->names.len; i++)
        if (json_string_is(key, job->names.items[i]))
            return true;
    return job->names.len == 0;
}

static bool is_to_be_amended(const struct adopt_job *job, const struct client_file *file,
                             struct span key, struct span entry_json) {
    AUTO_BUF struct buf name = {0};
    json_string(key, &name);
    return job->call->overrides.flags.len > 0 && json_string_is(key, buf_str(&name)) &&
           entry_is_ours(file->target.client, entry_json) &&
           adoptions_has(&file->config, buf_str(&name));
}

static void plan_entry(struct adopt_job *job, const struct plan_request *request,
                       const struct client_file *file, struct span key, struct span entry_json) {
    struct adopt_plan *plan = ARRAY_ADD(job->plans, job->plan_count);
    struct error cause;
    plan->config = &file->config;
    plan->target = &file->target;
    if (!is_to_be_amended(job, file, key, entry_json))
        planner_adopt(plan, request, key, entry_json);
    else if (adopt_amend_read(plan, key, entry_json, &cause) < 0)
        adopt_plan_conclude(plan, OUTCOME_LEFT, "%s", cause.text);
    else
        planner_amend(plan, request);
    /* With one client, a file that we cannot write is an error, once its plan has been shown. */
    if (job->covers_all && plan->outcome == OUTCOME_PLANNED &&
        client_config_check_writable(&file->config, &cause) < 0)
        adopt_plan_conclude(plan, OUTCOME_LEFT, "%s", cause.text);
}

static int plan_file(struct adopt_job *job, const struct plan_request *request,
                     const struct client_file *file, struct error *err) {
    struct span key;
    struct span entry_json;
    struct json_cursor at = json_members(client_config_servers(&file->config));
    while (json_next_member(&at, &key, &entry_json)) {
        if (!is_chosen(job, key))
            continue;
        plan_entry(job, request, file, key, entry_json);
        if (job->plan_count > ENTRIES_MAX || count_plans(job, OUTCOME_PLANNED) > SERVERS_MAX)
            return error_set(err, "there are over %d servers; name those to adopt", SERVERS_MAX);
    }
    return 0;
}

static int make_plans(struct adopt_job *job, struct error *err) {
    struct plan_request request = {.specset = &job->specset,
                                   .options = &job->call->overrides.flags};
    if (specset_load(&job->specset, err) < 0)
        return -1;
    if (command_line_find_read_only(job->call, &request.is_read_only, err) < 0)
        return -1;
    for (size_t i = 0; i < job->names.len; i++) {
        const struct client_config *config = &job->files.items[0]->config;
        if (json_get(client_config_servers(config), job->names.items[i]).ptr == NULL)
            return error_set(err, "%s has no server '%s'", config->target->path,
                             job->names.items[i]);
    }
    for (size_t i = 0; i < job->files.len; i++)
        if (plan_file(job, &request, job->files.items[i], err) < 0)
            return -1;
    return 0;
}

/* Claude Code adds servers to the local scope unless it is told otherwise. */
static void mention_other_scopes(const struct adopt_job *job) {
    const struct client *named = job->covers_all ? NULL : job->files.items[0]->target.client;
    for (enum scope scope = SCOPE_PROJECT; !has_flag(job, "scope") && scope < SCOPE_KINDS;
         scope++) {
        AUTO(client_file_list_free) struct client_file_list files = {0};
        size_t count = 0;
        for (size_t i = 0; i < client_count; i++) {
            if (named != NULL ? named != &clients[i] : scope == SCOPE_LOCAL)
                continue;
            client_file_list_add(&files, &clients[i], scope_names[SCOPE_USER], NULL);
            size_t known = files.len;
            client_file_list_add(&files, &clients[i], scope_names[scope], NULL);
            count += files.len > known ? client_file_count_servers(files.items[known]) : 0;
        }
        if (count > 0)
            printf("This folder has servers of its own; --scope %s shows those.\n",
                   scope_names[scope]);
    }
}

static void print_plans(const struct adopt_job *job) {
    for (size_t i = 0; i < job->plan_count; i++) {
        const struct adopt_plan *plan = &job->plans[i];
        bool starts_file = i == 0 || plan[-1].target != plan->target;
        if (starts_file)
            output_line("Servers in %s:", plan->target->path);
        bool is_short = plan->outcome == OUTCOME_LEFT;
        bool ends_file = i + 1 == job->plan_count || plan[1].target != plan->target;
        if (starts_file || !is_short || plan[-1].outcome != OUTCOME_LEFT)
            putchar('\n');
        adopt_report_plan(plan);
        if (ends_file)
            putchar('\n');
    }
    if (job->plan_count == 0 && !job->covers_all)
        output_line("There are no servers in %s.", job->files.items[0]->target.path);
    mention_other_scopes(job);
}

static bool needs_an_engine(const struct adopt_job *job) {
    for (size_t i = 0; i < job->plan_count; i++)
        if (job->plans[i].outcome == OUTCOME_PLANNED && pin_needs_engine(&job->plans[i]))
            return true;
    return false;
}

/* A server that needs a host in order to start cannot wait until a client can ask about it. */
static bool may_allow_refused(const struct adopt_job *job, const struct adopt_plan *plan) {
    AUTO_BUF struct buf hosts = {0};
    if (has_flag(job, "yes") || plan->refused.len == 0)
        return false;
    strv_join(&plan->refused, ", ", &hosts);
    AUTO_FREE char *question = text_format(
        "It failed after it was refused %s. Allow that, and try again?", buf_str(&hosts));
    return output_confirm(question);
}

static void try_one(const struct adopt_job *job, struct adopt_plan *plan,
                    const struct engine *engine) {
    while (plan->outcome == OUTCOME_PLANNED) {
        AUTO_STRV struct strv said = {0};
        trial_run(plan, &job->specset, engine, &said);
        if (plan->outcome != OUTCOME_FAILED)
            return;
        if (may_allow_refused(job, plan)) {
            planner_allow_refused(plan, &job->specset);
            continue;
        }
        say("'%s' stays as it is%s", plan->conversion.name,
            said.len > 0 ? "; its last lines were:" : "");
        adopt_report_said(&said);
    }
}

static int try_each(struct adopt_job *job, struct error *err) {
    struct engine engine;
    bool has_engine = needs_an_engine(job);
    size_t total = count_plans(job, OUTCOME_PLANNED);
    fflush(stdout);
    if (has_engine && engine_open(&engine, err) < 0)
        return -1;
    for (size_t i = 0, tried = 0; i < job->plan_count; i++) {
        struct adopt_plan *plan = &job->plans[i];
        if (plan->outcome != OUTCOME_PLANNED)
            continue;
        say("trying '%s' (%zu of %zu)", plan->conversion.name, ++tried, total);
        try_one(job, plan, has_engine ? &engine : NULL);
        /* A remote server that is down, or wants a login, is no failure of a box. */
        job->has_failure |=
            plan->outcome == OUTCOME_FAILED && plan->spec.source.kind != SOURCE_REMOTE;
    }
    return 0;
}

static bool is_to_be_switched(const struct adopt_plan *plan, const struct client_file *file) {
    return plan->target == &file->target &&
           (plan->outcome == OUTCOME_BOXED || plan->outcome == OUTCOME_PROVEN);
}

static int switch_entries(const struct adopt_job *job, const struct client_file *file,
                          struct error *err) {
    AUTO_CLIENT_ENTRIES struct client_entries entries = {0};
    for (size_t i = 0; i < job->plan_count; i++)
        if (is_to_be_switched(&job->plans[i], file) &&
            adopt_plan_make_entry(&job->plans[i], ARRAY_ADD(entries.items, entries.len), err) < 0)
            return -1;
    return entries.len > 0 ? adoptions_add(&file->config, &entries, err) : 0;
}

static void switch_file(struct adopt_job *job, const struct client_file *file) {
    struct error cause;
    if (switch_entries(job, file, &cause) == 0)
        return;
    say("%s", cause.text);
    job->has_failure = true;
    for (size_t i = 0; i < job->plan_count; i++)
        if (is_to_be_switched(&job->plans[i], file))
            adopt_plan_conclude(&job->plans[i], OUTCOME_FAILED, "its file could not be changed: %s",
                                cause.text);
}

static bool has_switched(const struct adopt_job *job, const struct client_file *file) {
    for (size_t i = 0; i < job->plan_count; i++)
        if (is_to_be_switched(&job->plans[i], file))
            return true;
    return false;
}

static void print_ending(const struct adopt_job *job) {
    size_t moved = count_plans(job, OUTCOME_BOXED) + count_plans(job, OUTCOME_PROVEN);
    AUTO_STRV struct strv titles = {0};
    AUTO_BUF struct buf restart = {0};
    putchar('\n');
    adopt_report_table(job->plans, job->plan_count, job->covers_all);
    if (moved == 0 && !job->has_failure)
        puts("\nThere is nothing to move.");
    else
        printf("\nMoved %zu of %zu into boxes.\n", moved, job->plan_count);
    for (size_t i = 0; i < job->files.len; i++) {
        const struct client_file *file = job->files.items[i];
        if (!has_switched(job, file) || strv_has(&titles, file->target.client->title))
            continue;
        strv_add(&titles, file->target.client->title);
        output_line("The file as it was, tokens included, is in %s.", file->config.records);
    }
    strv_join(&titles, ", ", &restart);
    if (moved > 0)
        printf("Restart %s. The same command with --undo reverses this.\n", buf_str(&restart));
}

/* Returns the exit status: a server that fails its trial stays, and the others still move. */
static int finish(const struct adopt_job *job, struct error *err) {
    if (job->wants_json && adopt_report_json(job->plans, job->plan_count, err) < 0)
        return -1;
    return job->has_failure ? EXIT_FAILURE : 0;
}

static int get_consent(const struct adopt_job *job, struct error *err) {
    if (!job->covers_all && client_config_check_writable(&job->files.items[0]->config, err) < 0)
        return -1;
    if (has_flag(job, "yes"))
        return 0;
    if (!console_is_interactive())
        return error_set(err, "nothing was changed; pass --yes to carry this plan out");
    return output_confirm("Try each, and switch those that work?")
               ? 0
               : error_set(err, "nothing was changed");
}

static int adopt(struct adopt_job *job, struct error *err) {
    if (make_plans(job, err) < 0)
        return -1;
    bool has_work = count_plans(job, OUTCOME_PLANNED) > 0;
    if (!job->wants_json)
        print_plans(job);
    if (!job->wants_json && !has_work)
        puts("There is nothing to move.");
    if (!has_work || has_flag(job, "dry-run") || (job->wants_json && !has_flag(job, "yes")))
        return finish(job, err);
    if (get_consent(job, err) < 0 || try_each(job, err) < 0)
        return -1;
    for (size_t i = 0; i < job->files.len; i++)
        switch_file(job, job->files.items[i]);
    if (!job->wants_json)
        print_ending(job);
    return finish(job, err);
}

static int undo_file(const struct adopt_job *job, const struct client_file *file,
                     struct error *err) {
    AUTO_STRV struct strv report = {0};
    int result = adoptions_undo(&file->target, &job->names, has_flag(job, "dry-run"), &report, err);
    for (size_t i = 0; i < report.len; i++)
        say("%s%s%s", job->covers_all ? file->target.client->name : "", job->covers_all ? ": " : "",
            report.items[i]);
    return result;
}

static int undo(struct adopt_job *job, struct error *err) {
    size_t count = 0;
    if (!job->covers_all)
        return undo_file(job, job->files.items[0], err);
    for (size_t i = job->files.len; i-- > 0;) {
        if (!adoptions_has(&job->files.items[i]->config, NULL))
            continue;
        count++;
        if (undo_file(job, job->files.items[i], err) < 0) {
            say("%s", err->text);
            job->has_failure = true;
        }
    }
    if (count == 0)
        say("nothing was adopted");
    return job->has_failure ? EXIT_FAILURE : 0;
}

/* A project's files may be a stranger's, and get committed, so they have to be asked for. */
static void find_all_files(struct adopt_job *job) {
    const char *chosen = invocation_flag(job->call, "scope");
    for (size_t i = 0; i < client_count; i++) {
        for (enum scope scope = SCOPE_USER; scope < SCOPE_KINDS; scope++) {
            struct error cause;
            if (chosen != NULL ? strcmp(chosen, scope_names[scope]) != 0 : scope == SCOPE_PROJECT)
                continue;
            if (client_file_list_add(&job->files, &clients[i], scope_names[scope], &cause) >= 0)
                continue;
            say("%s", cause.text);
            job->has_failure = true;
            break;
        }
    }
}

static int check_usage(const struct adopt_job *job, struct error *err) {
    const struct invocation *call = job->call;
    AUTO_TARGET struct target target = {0};
    if (job->covers_all != (call->operands.len == 0))
        return error_set(err, job->covers_all ? "--all takes no CLIENT or NAME"
                                              : "adopt needs CLIENT [NAME...], or --all");
    if (call->file != NULL || call->overrides.exec || call->overrides.words.len > 0)
        return error_set(err, "adopt takes no -f, --exec or words after --");
    if (has_flag(job, "undo") && (call->overrides.flags.len > 0 || job->wants_json))
        return error_set(err, "--undo takes no --json, and no options for servers");
    const struct client *client =
        job->covers_all ? &client_common : client_find(call->operands.items[0], err);
    if (client == NULL)
        return -1;
    bool is_open = target_open(&target, client, invocation_flag(call, "scope"), err) == 0;
    return is_open || err->kind == ERROR_NOT_FOUND ? 0 : -1;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO(job_free) struct adopt_job job = {.call = call};
    job.covers_all = has_flag(&job, "all");
    job.wants_json = has_flag(&job, "json");
    if (check_usage(&job, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    for (size_t i = 1; i < call->operands.len; i++)
        strv_add(&job.names, call->operands.items[i]);
    if (job.covers_all)
        find_all_files(&job);
    else if (client_file_list_add(&job.files, client_find(call->operands.items[0], err),
                                  invocation_flag(call, "scope"), err) != 0)
        return -1;
    return has_flag(&job, "undo") ? undo(&job, err) : adopt(&job, err);
}

const struct verb verb_adopt = {
    .name = "adopt",
    .operands = "CLIENT [NAME...]",
    .offers = OFFER_CLIENTS,
    .summary = "Move the servers that a client has into boxes",
    .details = "Shows a plan and asks; then tries each server in its box before it switches it.\n"
               "With NAMEs, only those servers. Options are added to each server that is moved,\n"
               "and to those that were adopted before.",
    .max_operands = SIZE_MAX,
    .takes_options = true,
    .takes_only_options = true,
    .flags = {{"all", NULL, "Every client on this machine, in place of CLIENT", 0},
              {"dry-run", NULL, "Only show the plan", 0},
              {"yes", NULL, "Do not ask", 'y'},
              {"undo", NULL, "Put the adopted entries back as they were", 0},
              {"scope", "SCOPE", "user (the default), project, or Claude Code's local", 0},
              {"json", NULL, "Print JSON; without --yes, only the plan", 0}},
    .run = run,
};
