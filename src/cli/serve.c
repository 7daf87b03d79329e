#include "cli/verb.h"

#include "host/env.h"
#include "session/serve.h"

static int run(const struct invocation *call, struct error *err) {
    AUTO_CATALOG struct catalog catalog = {0};
    AUTO_STRV struct strv names = {0};
    AUTO_STRV struct strv flags = {0};
    if (invocation_catalog(call, &catalog, err) < 0 ||
        catalog_own_servers(&catalog, &names, err) < 0)
        return -1;
    if (env_get(LAZY_SETTING) == NULL && setenv(LAZY_SETTING, "true", 1) < 0)
        return error_no_memory(err);
    /* Each child reads the file again, and judges for itself what it has read. */
    if (catalog.is_project)
        strv_addf(&flags, "--%s=%s", flag_file.name, catalog.spec_path);
    return strv_check(&flags, err) < 0 ? -1 : serve_run(&names, &flags, err);
}

const struct verb verb_serve = {
    .name = "serve",
    .summary = "Run all of a spec's servers behind one stdio endpoint",
    .details = "Each server has its own box, policy and log. Tools and prompts are called\n"
               "SERVER__NAME. A server that crashes or hangs fails only its own calls, and is\n"
               "restarted. A server that has run before starts at its first call.",
    .takes_file = true,
    .run = run,
};
