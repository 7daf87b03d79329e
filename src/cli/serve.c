#include "cli/verb.h"

#include "endpoint/endpoint.h"
#include "run/serve.h"

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_STRV struct strv names = {0};
    AUTO_STRV struct strv flags = {0};
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    if (specset_own_servers(&specset, &names, err) < 0)
        return -1;
    if (invocation_has_http(call))
        return endpoint_run(&call->http, &call->stdio_words, err);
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
