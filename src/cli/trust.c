#include "cli/verb.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/output.h"
#include "os/say.h"
#include "trust/trust.h"

static const char *const verdicts[] = {
    [TRUST_NOT_NEEDED] = "It needs no approval.",
    [TRUST_GIVEN] = "It is approved.",
    [TRUST_MISSING] = "It is not approved.",
    [TRUST_FILE_CHANGED] = "It has changed since it was approved.",
    [TRUST_GRANTS_CHANGED] = "It reaches further than when it was approved.",
};

/* output_line keeps text from the file from posing as a line of ours, or hiding one. */
static void print_grants(const struct specset *specset, const struct project_grants *grants) {
    output_line("%s %s", specset->spec_path,
                grants->len > 0       ? "reaches beyond its folder:"
                : specset->is_project ? "keeps to its folder."
                                      : "holds your own servers.");
    for (size_t i = 0; i < grants->len; i++) {
        const struct project_grant *grant = &grants->items[i];
        if (i == 0 || strcmp(grant->who, grant[-1].who) != 0) {
            putchar('\n');
            output_line("  %s", grant->who);
        }
        output_line("    - %s", grant->sentence);
    }
    if (grants->len > 0)
        putchar('\n');
}

static bool allows_running(enum trust trust) {
    return trust == TRUST_GIVEN || trust == TRUST_NOT_NEEDED;
}

static int print_json(const struct specset *specset, const struct project_grants *grants,
                      bool may_run, struct error *err) {
    AUTO_JTREE cJSON *report = cJSON_CreateObject();
    cJSON_AddStringToObject(report, "path", specset->spec_path);
    cJSON_AddBoolToObject(report, "trusted", may_run);
    project_grants_describe(report, "reaches", grants);
    return output_jtree(report, err);
}

static int revoke_approval(const char *file, struct error *err) {
    int count = trust_revoke(file, err);
    if (count < 0)
        return -1;
    output_line("%s %s", file, count > 0 ? "is no longer approved." : "was not approved.");
    return 0;
}

static bool only_shows(const struct invocation *call) {
    return invocation_flag(call, "check") != NULL || invocation_flag(call, "dry-run") != NULL;
}

/* Asks a person at a terminal. For a script, running the verb is the consent. */
static bool is_consented_to(const struct invocation *call) {
    if (only_shows(call))
        return false;
    if (invocation_flag(call, "json") != NULL || invocation_flag(call, "yes") != NULL ||
        !isatty(STDIN_FILENO))
        return true;
    if (isatty(STDOUT_FILENO))
        return output_confirm("Approve all of this?");
    /* Whoever pipes the list into a pager has not read it yet. */
    say("to approve it, run this without a pipe, or add --yes");
    return false;
}

static void print_verdict(enum trust trust, bool is_dry_run) {
    puts(verdicts[trust]);
    if (is_dry_run && !allows_running(trust))
        puts("Approving is for the person whose machine this is: they run this in a terminal, "
             "without --dry-run.");
}

static int load_grants(const char *file, struct specset *specset, struct project_grants *grants,
                       struct error *err) {
    if (specset_load_unchecked(specset, file, err) < 0)
        return -1;
    if (trust_hold_profiles(specset, err) < 0)
        return -1;
    return project_grants_find(specset, grants, err);
}

/* Returns the exit status, or -1. */
static int show_and_approve(const struct invocation *call, const char *file, struct error *err) {
    bool wants_json = invocation_flag(call, "json") != NULL;
    bool is_dry_run = invocation_flag(call, "dry-run") != NULL;
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    enum trust trust;
    const struct project_grant *unapproved;
    if (load_grants(file, &specset, &grants, err) < 0)
        return -1;
    if (trust_look_up(&specset, &grants, &trust, &unapproved, err) < 0)
        return -1;
    if (!wants_json)
        print_grants(&specset, &grants);
    if (unapproved != NULL && is_consented_to(call)) {
        if (trust_approve(&specset, &grants, err) < 0)
            return -1;
        trust = TRUST_GIVEN;
    }
    if (!wants_json)
        print_verdict(trust, is_dry_run);
    else if (print_json(&specset, &grants, allows_running(trust), err) < 0)
        return -1;
    bool needs_approval = !is_dry_run || invocation_flag(call, "check") != NULL;
    return needs_approval && !allows_running(trust) ? EXIT_FAILURE : 0;
}

static int run(const struct invocation *call, struct error *err) {
    if (call->file != NULL && call->operands.len > 0)
        return invocation_misuse(call->verb, "name the file once, with or without -f");
    if (call->file == NULL && call->operands.len == 0)
        return invocation_misuse(call->verb, "trust needs FILE%s",
                                 access(PROJECT_SPEC_NAME, F_OK) == 0
                                     ? ", such as the " PROJECT_SPEC_NAME " in this folder"
                                     : "");
    const char *file = call->file != NULL ? call->file : call->operands.items[0];
    if (invocation_flag(call, "revoke") == NULL)
        return show_and_approve(call, file, err);
    if (only_shows(call) || invocation_flag(call, "json") != NULL)
        return invocation_misuse(call->verb, "--revoke goes by itself");
    return revoke_approval(file, err);
}

const struct verb verb_trust = {
    .name = "trust",
    .operands = "FILE",
    .offers = OFFER_PATHS,
    .summary = "Show what a project's spec asks for, and approve it",
    .details = "A spec that reaches beyond its own folder works with -f only once it is approved,\n"
               "and until it changes. On a terminal, this asks first; in a script it approves\n"
               "at once. To look without approving, add --dry-run.",
    .max_operands = 1,
    .takes_file = true,
    .flags = {{"dry-run", NULL, "Only show what it asks for", 0},
              {"check", NULL, "Approve nothing; fail if an approval is missing", 0},
              {"yes", NULL, "Do not ask", 'y'},
              {"revoke", NULL, "Take the approval back", 0},
              FLAG_JSON},
    .run = run,
};
