#include "cli/verb.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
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

/* Control characters are spelled out, so that text from the file cannot pose as a line of ours or
 * hide one. */
static void print_line(const char *before, const char *text, const char *after) {
    AUTO_BUF struct buf safe = {0};
    text_put_safe_line(&safe, span_of(text));
    printf("%s%s%s\n", before, buf_str(&safe), after);
}

static void print_grants(const struct specset *specset, const struct project_grants *grants) {
    print_line("", specset->spec_path,
               grants->len > 0       ? " reaches beyond its folder:"
               : specset->is_project ? " keeps to its folder."
                                     : " holds your own servers.");
    for (size_t i = 0; i < grants->len; i++) {
        const struct project_grant *grant = &grants->items[i];
        if (i == 0 || strcmp(grant->who, grant[-1].who) != 0)
            print_line("\n  ", grant->who, "");
        print_line("    - ", grant->sentence, "");
    }
    if (grants->len > 0)
        putchar('\n');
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
    if (count >= 0)
        print_line("", file, count > 0 ? " is no longer approved." : " was not approved.");
    return count < 0 ? -1 : 0;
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
    bool is_check = invocation_flag(call, "check") != NULL;
    bool is_dry_run = invocation_flag(call, "dry-run") != NULL;
    bool only_shows = is_check || is_dry_run;
    bool as_json = invocation_flag(call, "json") != NULL;
    bool revokes = invocation_flag(call, "revoke") != NULL;
    if (revokes && (only_shows || as_json))
        return invocation_misuse(call->verb, "--revoke goes by itself");
    if (revokes)
        return revoke_approval(file, err);
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    enum trust trust;
    const struct project_grant *unapproved;
    if (specset_load_unchecked(&specset, file, err) < 0)
        return -1;
    if (trust_hold_profiles(&specset, err) < 0)
        return -1;
    if (project_grants_find(&specset, &grants, err) < 0)
        return -1;
    if (trust_look_up(&specset, &grants, &trust, &unapproved, err) < 0)
        return -1;
    if (!as_json)
        print_grants(&specset, &grants);
    bool asks = !as_json && invocation_flag(call, "yes") == NULL && isatty(STDIN_FILENO);
    /* Whoever pipes the list into a pager has not read it yet. */
    if (unapproved != NULL && !only_shows && asks && !isatty(STDOUT_FILENO)) {
        say("to approve it, run this without a pipe, or add --yes");
        only_shows = true;
    }
    if (unapproved != NULL && !only_shows && (!asks || output_confirm("Approve all of this?"))) {
        if (trust_approve(&specset, &grants, err) < 0)
            return -1;
        trust = TRUST_GIVEN;
    }
    bool may_run = trust == TRUST_GIVEN || trust == TRUST_NOT_NEEDED;
    if (!as_json)
        puts(verdicts[trust]);
    else if (print_json(&specset, &grants, may_run, err) < 0)
        return -1;
    if (is_dry_run && !may_run && !as_json)
        puts("Approving is for the person whose machine this is: they run this in a terminal, "
             "without --dry-run.");
    return may_run || (is_dry_run && !is_check) ? 0 : EXIT_FAILURE;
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
