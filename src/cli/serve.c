#include "cli/verb.h"

#include "endpoint/endpoint.h"
#include "endpoint/exposure.h"
#include "front/refusal.h"
#include "lock/enforce.h"
#include "mounts/mounts.h"
#include "run/serve.h"

/* A server that cannot start is passed over here: it fails alone, as it does on stdio. */
static int serve_endpoint(const struct invocation *call, const struct specset *specset,
                          const struct strv *names, struct error *err) {
    for (size_t i = 0; i < names->len; i++) {
        AUTO_SPEC struct spec spec = {0};
        AUTO(mounts_free) struct mounts mounts = {0};
        struct error ignored;
        if (lock_resolve(specset, names->items[i], &call->overrides, &spec, &ignored) < 0)
            continue;
        if (mounts_check(&spec, &mounts, &ignored) < 0)
            continue;
        if (exposure_check(&call->http, spec.name, &mounts, err) < 0)
            return -1;
    }
    return endpoint_run(&call->http, &call->stdio_words, err);
}

static int refuse(const struct invocation *call, const struct error *err) {
    if (invocation_has_http(call))
        return -1;
    front_refuse(err);
    return EXIT_FAILURE;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_STRV struct strv names = {0};
    AUTO_STRV struct strv flags = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return refuse(call, err);
    if (specset_own_servers(&specset, &names, err) < 0)
        return refuse(call, err);
    if (invocation_has_http(call))
        return serve_endpoint(call, &specset, &names, err);
    strv_add(&flags, "--" FLAG_LAZY_BY_DEFAULT);
    /* Each child reads the file again, and judges for itself what it has read. */
    if (specset.is_project)
        strv_addf(&flags, "--%s=%s", flag_file.name, specset.spec_path);
    return serve_run(&names, &flags, err);
}

const struct verb verb_serve = {
    .name = "serve",
    .summary = "Run all of a spec's servers behind one endpoint",
    .details = "Each server has its own box, policy and log. Tools and prompts are called\n"
               "SERVER__NAME. A server that crashes or hangs fails only its own calls, and is\n"
               "restarted. A server that has run before starts at its first call.",
    .takes_file = true,
    .takes_http = true,
    .run = run,
};
