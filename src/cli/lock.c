#include "cli/verb.h"

#include <stdio.h>

#include "base/file.h"
#include "cli/output.h"
#include "host/canonical.h"
#include "lock/layout.h"
#include "lock/survey.h"
#include "spec/lock.h"
#include "spec/trust.h"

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

/* The catalog takes the new text, and shows that a run could read it. */
static int write_lock(struct catalog *catalog, struct span servers, struct error *err) {
    buf_clear(&catalog->lock_text);
    layout_file(&catalog->lock_text, servers);
    catalog->has_lock = true;
    if (buf_check(&catalog->lock_text, err) < 0 || catalog->lock_text.len > LOCK_MAX_BYTES ||
        lock_servers(catalog, &servers, err) < 0)
        return error_set(err,
                         "the lock would be over %zu MiB, or nested too deeply; hide some "
                         "tools with tools.deny",
                         LOCK_MAX_BYTES / MIB);
    return file_replace(catalog->lock_path, buf_view(&catalog->lock_text), 0644, err);
}

static void conclude(const struct catalog *catalog, const char *outcome) {
    output_text(span_of(catalog->lock_path));
    printf(" %s\n", outcome);
}

static int run(const struct invocation *call, struct error *err) {
    bool only_checks = invocation_flag(call, "check") != NULL;
    if (only_checks && invocation_flag(call, "update") != NULL)
        return invocation_misuse(call->verb, "--check changes nothing, so it cannot --update");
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
    /* The user's own locking is no reason to ask for their approval again. */
    if (approved.len > 0 && (reaches_renew_pins(&catalog, &approved, err) < 0 ||
                             trust_grant(&catalog, &approved, err) < 0))
        return -1;
    return 0;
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
