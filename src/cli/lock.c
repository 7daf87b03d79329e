#include "cli/verb.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "host/canonical.h"
#include "host/dirs.h"
#include "host/path.h"
#include "host/say.h"
#include "lock/layout.h"
#include "lock/survey.h"
#include "spec/lock.h"
#include "trust/trust.h"

#define TURN_LIMIT_MS (30 * 60 * 1000) /* the other may be installing many servers */

/* Waits until no other `lock` is at work on this lock file. Closing the result ends the turn. */
static int take_turn(const char *file, struct error *err) {
    AUTO_CATALOG struct catalog catalog = {0};
    if (catalog_load_unchecked(&catalog, file, err) < 0)
        return -1;
    AUTO_FREE char *real = path_real(catalog.lock_path, err);
    if (real == NULL)
        return -1;
    char name[sizeof "locking/" + sizeof(struct digest)];
    snprintf(name, sizeof name, "locking/%s", sha256_of(span_of(real)).hex);
    int turn = dirs_lock(name, 0, err);
    if (turn >= 0 || errno != EWOULDBLOCK)
        return turn;
    say("waiting for another `mcp-box lock` to finish with %s", catalog.lock_path);
    return dirs_lock(name, TURN_LIMIT_MS, err);
}

/* Appends the object of servers, in canonical form. Those that were not named stay as they are. */
static int survey_all(const struct invocation *call, const struct catalog *catalog,
                      struct buf *servers, struct error *err) {
    AUTO_STRV struct strv names = {0};
    if (catalog_own_servers(catalog, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < call->operands.len; i++)
        if (!strv_has(&names, call->operands.items[i]))
            return error_set(err, "%s has no server '%s'", catalog->spec_path,
                             call->operands.items[i]);
    strv_sort(&names);
    buf_add_char(servers, '{');
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        AUTO_BUF struct buf former = {0};
        if (lock_entry(catalog, name, &former, err) < 0)
            return -1;
        bool is_wanted = call->operands.len == 0 || strv_has(&call->operands, name);
        if (!is_wanted && former.len == 0)
            continue;
        buf_printf(servers, "%s\"%s\":", servers->len > 1 ? "," : "", name);
        if (!is_wanted)
            buf_add_span(servers, buf_view(&former));
        else if (survey_server(catalog, name, buf_view(&former),
                               invocation_flag(call, "update") != NULL, servers, err) < 0)
            return error_wrap(err, "cannot lock '%s'", name);
    }
    buf_add_char(servers, '}');
    return buf_check(servers, err);
}

/* An editor, git or another user takes no turn, and a survey can last minutes. */
static int check_untouched(const struct catalog *catalog, struct error *err) {
    AUTO_BUF struct buf now = {0};
    if (file_read(catalog->lock_path, LOCK_MAX_BYTES, &now, err) < 0 && errno != ENOENT)
        return -1;
    if (span_equals(buf_view(&now), buf_view(&catalog->lock_text)))
        return 0;
    return error_set(err, "another program has changed %s meanwhile, so it was left; lock again",
                     catalog->lock_path);
}

/* The user's own lock may be a link into their dotfiles, and stays one. A project's never is. */
static int save(const struct catalog *catalog, struct error *err) {
    AUTO_FREE char *path = catalog->is_project ? text_format("%s", catalog->lock_path)
                                               : path_real(catalog->lock_path, err);
    if (path == NULL)
        return error_errno(err, "cannot write %s", catalog->lock_path);
    return file_replace(path, buf_view(&catalog->lock_text), 0644, err);
}

/* The catalog takes the new text, and shows that a run could read it. */
static int write_lock(struct catalog *catalog, struct span servers, struct error *err) {
    if (check_untouched(catalog, err) < 0)
        return -1;
    buf_clear(&catalog->lock_text);
    layout_file(&catalog->lock_text, servers);
    catalog->has_lock = true;
    if (buf_check(&catalog->lock_text, err) < 0 || catalog->lock_text.len > LOCK_MAX_BYTES ||
        lock_servers(catalog, &servers, err) < 0)
        return error_set(err,
                         "the lock would be over %zu MiB, or nested too deeply; hide some "
                         "tools with tools.deny",
                         LOCK_MAX_BYTES / MIB);
    return save(catalog, err);
}

/* The user's own locking is no reason to ask for their approval again. One that they have taken
 * back or given anew meanwhile stays as it is. */
static int renew_approval(const struct catalog *catalog, struct reaches *approved,
                          struct error *err) {
    enum trust trust;
    const struct reach *unapproved;
    if (trust_look_up(catalog, approved, &trust, &unapproved, err) < 0)
        return -1;
    if (trust != TRUST_GIVEN)
        return 0;
    return reaches_renew_pins(catalog, approved, err) < 0 ? -1
                                                          : trust_grant(catalog, approved, err);
}

static void conclude(const struct catalog *catalog, const char *outcome) {
    output_text(span_of(catalog->lock_path));
    printf(" %s\n", outcome);
}

static int run(const struct invocation *call, struct error *err) {
    bool only_checks = invocation_flag(call, "check") != NULL;
    if (only_checks && invocation_flag(call, "update") != NULL)
        return invocation_misuse(call->verb, "--check changes nothing, so it cannot --update");
    AUTO_FD int turn = only_checks ? -1 : take_turn(call->file, err);
    if (!only_checks && turn < 0)
        return -1;
    AUTO_CATALOG struct catalog catalog = {0};
    AUTO_REACHES struct reaches approved = {0};
    struct span locked;
    if (trust_load_reaches(&catalog, call->file, &approved, err) < 0 ||
        lock_servers(&catalog, &locked, err) < 0)
        return -1;
    if (only_checks && !catalog.has_lock)
        return error_set(err, "there is no %s; `mcp-box lock` writes it", catalog.lock_path);
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf after = {0};
    AUTO_BUF struct buf diff = {0};
    if (canonical_put(&before, locked, err) < 0)
        return error_wrap(err, "cannot read %s", catalog.lock_path);
    if (survey_all(call, &catalog, &after, err) < 0)
        return -1;
    if (span_equals(buf_view(&before), buf_view(&after))) {
        conclude(&catalog, "is up to date.");
        return 0;
    }
    layout_diff(&diff, catalog.has_lock ? buf_view(&before) : SPAN_NONE, buf_view(&after));
    if (buf_check(&diff, err) < 0)
        return -1;
    output_text(buf_view(&diff));
    if (only_checks) {
        conclude(&catalog, "is out of date; `mcp-box lock` accepts these changes.");
        return EXIT_FAILURE;
    }
    if (write_lock(&catalog, buf_view(&after), err) < 0)
        return -1;
    conclude(&catalog, "is written.");
    return renew_approval(&catalog, &approved, err);
}

const struct verb verb_lock = {
    .name = "lock",
    .operands = "[SERVER...]",
    .summary = "Pin a spec's images, tools and permissions",
    .details =
        "Runs each server, writes mcp-box.lock beside the spec, and shows what changed. From\n"
        "then on a run uses those versions, withholds tools that are new or have changed,\n"
        "and refuses wider permissions. Versions stay as they are locked until --update.",
    .max_operands = SIZE_MAX,
    .takes_file = true,
    .flags = {{"check", NULL, "Write nothing; fail if the lock is out of date", 0},
              {"update", NULL, "Take the newest versions that the spec allows", 0}},
    .run = run,
};
