#include "cli/verb.h"

#include <errno.h>
#include <stdio.h>

#include "base/canonical.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "lock/lock_file.h"
#include "lock/lock_text.h"
#include "lock/observe.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/say.h"
#include "trust/trust.h"

#define TURN_LIMIT_MS (30 * 60 * 1000) /* the other may be installing many servers */

/* Waits until no other `lock` is at work on this lock file. Closing the result ends the turn. */
static int take_turn(const char *file, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    if (specset_load_unchecked(&specset, file, err) < 0)
        return -1;
    AUTO_FREE char *real = path_real(specset.lock_path, err);
    if (real == NULL)
        return -1;
    char name[sizeof "locking/" + sizeof(struct digest)];
    snprintf(name, sizeof name, "locking/%s", sha256_of(span_of(real)).hex);
    int turn = dirs_lock(name, 0, err);
    if (turn >= 0 || errno != EWOULDBLOCK)
        return turn;
    say("waiting for another `mcp-box lock` to finish with %s", specset.lock_path);
    return dirs_lock(name, TURN_LIMIT_MS, err);
}

/* Appends the object of servers, in canonical form. Those that were not named stay as they are. */
static int observe_all(const struct invocation *call, const struct specset *specset,
                       struct buf *servers, struct error *err) {
    AUTO_STRV struct strv names = {0};
    if (specset_own_servers(specset, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < call->operands.len; i++)
        if (!strv_has(&names, call->operands.items[i]))
            return error_set(err, "%s has no server '%s'", specset->spec_path,
                             call->operands.items[i]);
    strv_sort(&names);
    buf_add_char(servers, '{');
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        AUTO_BUF struct buf former = {0};
        if (lock_entry(specset, name, &former, err) < 0)
            return -1;
        bool is_wanted = call->operands.len == 0 || strv_has(&call->operands, name);
        if (!is_wanted && former.len == 0)
            continue;
        buf_printf(servers, "%s\"%s\":", servers->len > 1 ? "," : "", name);
        if (!is_wanted)
            buf_add_span(servers, buf_view(&former));
        else if (observe_server(specset, name, buf_view(&former),
                                invocation_flag(call, "update") != NULL, servers, err) < 0)
            return error_wrap(err, "cannot lock '%s'", name);
    }
    buf_add_char(servers, '}');
    return buf_check(servers, err);
}

/* Only other runs of `lock` wait for their turn. An editor or git may have changed the file during
 * the minutes that running the servers can take. */
static int check_untouched(const struct specset *specset, struct error *err) {
    AUTO_BUF struct buf now = {0};
    if (file_read(specset->lock_path, LOCK_MAX_BYTES, &now, err) < 0 && errno != ENOENT)
        return -1;
    if (span_equals(buf_view(&now), buf_view(&specset->lock_text)))
        return 0;
    return error_set(err, "another program has changed %s meanwhile, so it was left; lock again",
                     specset->lock_path);
}

/* The user's own lock may be a link into their dotfiles, and stays one. A project's never is. */
static int save(const struct specset *specset, struct error *err) {
    AUTO_FREE char *path = specset->is_project ? text_copy(span_of(specset->lock_path))
                                               : path_real(specset->lock_path, err);
    if (path == NULL)
        return error_errno(err, "cannot write %s", specset->lock_path);
    return file_replace(path, buf_view(&specset->lock_text), 0644, err);
}

/* The new text goes into the specset and is read back from there first, so that no lock is written
 * that a run could not read. */
static int write_lock(struct specset *specset, struct span servers, struct error *err) {
    if (check_untouched(specset, err) < 0)
        return -1;
    buf_clear(&specset->lock_text);
    lock_text_file(&specset->lock_text, servers);
    specset->has_lock = true;
    if (buf_check(&specset->lock_text, err) < 0 || specset->lock_text.len > LOCK_MAX_BYTES ||
        lock_servers(specset, &servers, err) < 0)
        return error_set(err,
                         "the lock would be over %zu MiB, or nested too deeply; hide some "
                         "tools with tools.deny",
                         LOCK_MAX_BYTES / MIB);
    return save(specset, err);
}

/* The user's own locking is no reason to ask for their approval again. One that they have taken
 * back or given anew meanwhile stays as it is. */
static int renew_approval(const struct specset *specset, struct project_grants *approved,
                          struct error *err) {
    enum trust trust;
    const struct project_grant *unapproved;
    if (trust_look_up(specset, approved, &trust, &unapproved, err) < 0)
        return -1;
    if (trust != TRUST_GIVEN)
        return 0;
    if (project_grants_renew_pins(specset, approved, err) < 0)
        return -1;
    return trust_approve(specset, approved, err);
}

static void conclude(const struct specset *specset, const char *outcome) {
    output_text(span_of(specset->lock_path));
    printf(" %s\n", outcome);
}

/* Appends the servers as the lock has them, in canonical form. */
static int read_locked(const struct specset *specset, struct buf *servers, struct error *err) {
    struct span locked;
    if (lock_servers(specset, &locked, err) < 0)
        return -1;
    if (canonical_put(servers, locked, err) < 0)
        return error_wrap(err, "cannot read %s", specset->lock_path);
    return 0;
}

/* Runs the servers, appends what a new lock would hold to `after`, and prints how that differs from
 * the lock. Returns 1 if it does, 0 if the lock is up to date, or -1. */
static int show_changes(const struct invocation *call, const struct specset *specset,
                        struct buf *after, struct error *err) {
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf diff = {0};
    if (read_locked(specset, &before, err) < 0)
        return -1;
    if (observe_all(call, specset, after, err) < 0)
        return -1;
    if (span_equals(buf_view(&before), buf_view(after))) {
        conclude(specset, "is up to date.");
        return 0;
    }
    lock_text_diff(&diff, specset->has_lock ? buf_view(&before) : SPAN_NONE, buf_view(after));
    if (buf_check(&diff, err) < 0)
        return -1;
    output_text(buf_view(&diff));
    return 1;
}

static int check_lock(const struct invocation *call, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants approved = {0};
    AUTO_BUF struct buf after = {0};
    if (trust_load_grants(&specset, call->file, &approved, err) < 0)
        return -1;
    if (!specset.has_lock && specset_overlooks_project(&specset))
        return error_set(err, "there is no %s; " PROJECT_SPEC_HINT, specset.lock_path);
    if (!specset.has_lock)
        return error_set(err, "there is no %s; `mcp-box lock` writes it", specset.lock_path);
    int differs = show_changes(call, &specset, &after, err);
    if (differs <= 0)
        return differs;
    conclude(&specset, "is out of date; `mcp-box lock` accepts these changes.");
    return EXIT_FAILURE;
}

static int make_lock(const struct invocation *call, struct error *err) {
    AUTO_FD int turn = take_turn(call->file, err);
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants approved = {0};
    AUTO_BUF struct buf after = {0};
    if (turn < 0)
        return -1;
    if (trust_load_grants(&specset, call->file, &approved, err) < 0)
        return -1;
    int differs = show_changes(call, &specset, &after, err);
    if (differs <= 0)
        return differs;
    if (write_lock(&specset, buf_view(&after), err) < 0)
        return -1;
    conclude(&specset, "is written.");
    return renew_approval(&specset, &approved, err);
}

static int run(const struct invocation *call, struct error *err) {
    if (invocation_flag(call, "check") == NULL)
        return make_lock(call, err);
    if (invocation_flag(call, "update") != NULL)
        return invocation_misuse(call->verb, "--check changes nothing, so it cannot --update");
    return check_lock(call, err);
}

const struct verb verb_lock = {
    .name = "lock",
    .operands = "[SERVER...]",
    .offers = OFFER_SERVERS,
    .offers_for_each = true,
    .summary = "Pin a spec's images, tools and permissions",
    .details =
        "Runs each server, writes mcp-box.lock beside the spec, and shows what changed. From\n"
        "then on a run uses those versions, withholds tools that are new or have changed,\n"
        "and refuses wider permissions. Versions stay as they are locked until --update.",
    .max_operands = SIZE_MAX,
    .takes_file = true,
    .flags = {{"check", NULL, "Write nothing; fail if the lock is out of date", 0},
              {"update", NULL, "Take the newest versions that the spec allows", 0},
              FLAG_LAUNCHER},
    .run = run,
};
