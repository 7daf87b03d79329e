#include "cli/verb.h"

#include "box/plan.h"
#include "box_client/box_client.h"
#include "endpoint/endpoint.h"
#include "endpoint/exposure.h"
#include "front/refusal.h"
#include "run/run.h"
#include "wire/status.h"

static int read_spec(const void *context, struct spec *spec, struct error *err) {
    const struct invocation *call = context;
    return invocation_spec(call, call->operands.items[0], spec, err);
}

/* What every session would fail on is refused now. */
static int run_endpoint(const struct invocation *call, const struct spec *spec, struct error *err) {
    AUTO(mounts_free) struct mounts checked = {0};
    if (spec->is_command)
        return error_set(err, "the words after -- are a command, not a server; drop --http");
    if (plan_check_mounts(spec, &checked, err) < 0)
        return -1;
    if (exposure_check(&call->http, spec->name, &checked, err) < 0)
        return -1;
    return endpoint_run(&call->http, &call->stdio_words, err);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    if (read_spec(call, &spec, err) < 0) {
        bool is_for_gateway = call->overrides.is_behind_gateway; /* which shows our stderr */
        if (invocation_has_http(call) || is_for_gateway || call->overrides.exec || spec.is_command)
            return -1;
        front_refuse(err);
        return STATUS_OWN_FAILURE;
    }
    if (invocation_has_http(call))
        return run_endpoint(call, &spec, err);
    if (spec.is_command)
        return run_command(&spec, err);
    return run_server(&spec, &(struct spec_reader){.read = read_spec, .context = call}, err);
}

const struct verb verb_run = {
    .name = "run",
    .operands = "SERVER",
    .offers = OFFER_SERVERS,
    .summary = "Run one sandboxed server, on stdio or over HTTP",
    .details =
        "WORDS are the server's arguments. For a built-in, a first word that does not start\n"
        "with - is a command to run in the same box instead, except that filesystem takes\n"
        "absolute paths as its folders.\n\n"
        "With no SERVER, the words are the command line that starts the server unboxed, such as\n"
        "`npx -y PKG` or `node server.js`.\n\n"
        "Exits with the box's status: 125 if mcp-box itself fails, 126 or 127 if the command\n"
        "cannot be run or found.",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .takes_http = true,
    .takes_line = true,
    .failure_status = STATUS_OWN_FAILURE,
    .run = run,
};

static int read_spec_for_client(const struct invocation *call, struct spec *spec,
                                struct error *err) {
    if (invocation_flag(call, BOX_CLIENT_UNLOCKED) == NULL)
        return read_spec(call, spec, err);
    AUTO_BUF struct buf pin = {0};
    AUTO_SPECSET struct specset specset = {0};
    struct overrides overrides = call->overrides;
    if (invocation_flag(call, BOX_CLIENT_PINNED) != NULL) {
        if (self_read_handed(LOCK_MAX_BYTES, &pin, err) < 0)
            return -1;
        overrides.pin = buf_str(&pin);
    }
    if (invocation_specset(call, &specset, err) < 0)
        return -1;
    return resolve_without_lock(&specset, call->operands.items[0], &overrides, spec, err);
}

static int run_for_client(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    if (read_spec_for_client(call, &spec, err) < 0)
        return -1;
    if (spec.is_command)
        return error_set(err, "the words after -- are a command, not a server; use `mcp-box run`");
    return run_server_once(&spec, err);
}

/* What box_client_open starts. */
const struct verb verb_server = {
    .name = BOX_CLIENT_VERB,
    .operands = "SERVER",
    .offers = OFFER_SERVERS,
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .failure_status = STATUS_OWN_FAILURE,
    .flags = {{.name = BOX_CLIENT_UNLOCKED, .help = "Ignore the lock, as `lock` has to"},
              {.name = BOX_CLIENT_PINNED, .help = "Then install the pin that is handed over"}},
    .run = run_for_client,
};
