#include "cli/verb.h"

#include "cli/output.h"
#include "mounts/alerts.h"
#include "os/path.h"
#include "os/say.h"

/* An alert names a link itself, in a real folder. */
static char *with_real_parent(const char *path, struct error *err) {
    AUTO_FREE char *parent = path_tidy(path, "..");
    AUTO_FREE char *real = path_real(parent, err);
    char *placed = real != NULL ? path_tidy(real, strrchr(path, '/') + 1) : NULL;
    if (placed == NULL)
        error_format(err, "cannot find the folder of %s", path);
    return placed;
}

/* What a link leads to is taken only if the link has no alert: the box may have chosen it. */
static int dismiss(const char *typed, struct strv *dismissed, struct error *err) {
    AUTO_FREE char *absolute = path_absolute(NULL, typed, err);
    AUTO_FREE char *path = absolute != NULL ? with_real_parent(absolute, err) : NULL;
    if (path == NULL || alerts_dismiss(path, dismissed, err) < 0)
        return -1;
    if (dismissed->len > 0 || !path_is_link(path))
        return 0;
    AUTO_FREE char *real = path_real(path, err);
    return real != NULL ? alerts_dismiss(real, dismissed, err) : -1;
}

static int run(const struct invocation *call, struct error *err) {
    int status = 0;
    for (size_t i = 0; i < call->operands.len; i++) {
        AUTO_STRV struct strv dismissed = {0};
        if (dismiss(call->operands.items[i], &dismissed, err) < 0)
            return -1;
        for (size_t j = 0; j < dismissed.len; j++)
            output_line("%s", dismissed.items[j]);
        if (dismissed.len > 0)
            continue;
        say("there is no alert for %s or anything in it; `mcp-box doctor` lists the alerts",
            call->operands.items[i]);
        status = EXIT_FAILURE;
    }
    return status;
}

const struct verb verb_dismiss = {
    .name = "dismiss",
    .operands = "PATH...",
    .offers = OFFER_PATHS,
    .offers_for_each = true,
    .summary = "Say that you have looked at a protected path that changed",
    .details = "Drops the alerts that `ps` and `doctor` show for each PATH and for all below it,\n"
               "and prints their paths. A box that made the path can no longer write to it.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
