#include "cli/doctor_clients.h"

#include <unistd.h>

#include "adopt/planner.h"
#include "cli/doctor_findings.h"
#include "clients/binary.h"
#include "clients/client_config.h"
#include "clients/entry.h"
#include "os/program.h"

/* Another program's bare name is looked up in the client's PATH, which we do not know. */
static void check_command(const struct target *target, const struct client_entry *client_entry,
                          cJSON *findings) {
    const char *command = client_entry->argv.items[0];
    bool is_ours = client_entry_is_ours(client_entry);
    AUTO_FREE char *found = is_ours && command[0] != '/' ? program_find("mcp-box", NULL) : NULL;
    const char *client = target->client->name;
    if (client_would_expand(target->client, command))
        return;
    if (command[0] == '/' && access(command, X_OK) < 0)
        add_fix(add_finding(findings, client, PROBLEM, "'%s' starts %s, which is missing",
                            client_entry->name, command),
                "%s %s",
                is_ours ? "install it again, or put mcp-box's path in" : "mend its command in",
                target->path);
    else if (strcmp(command, "mcp-box") == 0 && found == NULL)
        add_fix(add_finding(findings, client, PROBLEM, "'%s' starts mcp-box, which is not in PATH",
                            client_entry->name),
                "link it into /usr/local/bin");
    else if (is_ours && binary_is_versioned(command) && access(target->path, W_OK) == 0)
        add_fix(add_finding(findings, client, NOTE, "'%s' starts %s, which an upgrade removes",
                            client_entry->name, command),
                "install it again from a profile's mcp-box");
}

/* Whether `adopt` would move the entry. If not, a note says why. */
static bool check_can_move(const struct client_config *settings, struct span key, struct span entry,
                           cJSON *findings) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO(adopt_plan_free) struct adopt_plan plan = {.config = settings, .target = settings->target};
    if (specset_load(&specset, NULL) < 0)
        return true; /* there is no telling until that is mended; check_servers has said so */
    planner_adopt(&plan, &(struct plan_request){.specset = &specset, .options = &(struct layer){0}},
                  key, entry);
    if (plan.outcome == OUTCOME_LEFT)
        add_finding(findings, settings->target->client->name, NOTE, "'%s' cannot be adopted: %s",
                    plan.conversion.name, plan.reason);
    return plan.outcome == OUTCOME_PLANNED;
}

static void check_entries(const struct client_config *settings, cJSON *findings) {
    const struct target *target = settings->target;
    size_t boxed = 0;
    size_t bare = 0;
    size_t movable = 0;
    struct span key;
    struct span entry;
    struct json_cursor at = json_members(client_config_servers(settings));
    while (json_next_member(&at, &key, &entry)) {
        AUTO_CLIENT_ENTRY struct client_entry client_entry = {0};
        if (client_entry_read(&client_entry, target->client, key, entry, NULL) < 0)
            continue;
        ++*(client_entry_is_ours(&client_entry) ? &boxed : &bare);
        check_command(target, &client_entry, findings);
        if (!client_entry_is_ours(&client_entry) && !client_entry.is_off)
            movable += check_can_move(settings, key, entry, findings);
    }
    bool is_user = target->scope == SCOPE_USER;
    if (bare == 0 && boxed > 0)
        add_finding(findings, target->client->name, OK, "every server in %s is in a box",
                    target->path);
    if (bare == 0)
        return;
    cJSON *finding =
        add_finding(findings, target->client->name, NOTE,
                    "%zu of %zu servers in %s run without a box", bare, bare + boxed, target->path);
    if (movable > 0)
        add_fix(finding, "run `mcp-box adopt %s%s%s`", target->client->name,
                is_user ? "" : " --scope ", is_user ? "" : scope_names[target->scope]);
}

static void check_client(const struct client *client, cJSON *findings) {
    AUTO_STRV struct strv seen = {0};
    for (enum scope scope = SCOPE_USER; scope < SCOPE_KINDS; scope++) {
        AUTO_TARGET struct target target = {0};
        AUTO_CLIENT_CONFIG struct client_config settings = {0};
        struct error err;
        if (target_open(&target, client, scope_names[scope], &err) < 0)
            continue;
        bool is_new = !strv_has(&seen, target.path);
        strv_add(&seen, target.path);
        bool is_read = client_config_read(&settings, &target, &err) == 0;
        if (is_read && (is_new || scope == SCOPE_LOCAL))
            check_entries(&settings, findings);
        else if (is_new)
            add_error(findings, client->name, &err);
    }
}

void doctor_check_clients(cJSON *findings) {
    for (size_t i = 0; i < client_count; i++)
        check_client(&clients[i], findings);
}
