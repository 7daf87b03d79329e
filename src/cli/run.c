#include "cli/verb.h"

#include "run/run.h"
#include "wire/status.h"

static int read_spec(const void *context, struct spec *spec, struct error *err) {
    const struct invocation *call = context;
    return invocation_spec(call, call->operands.items[0], spec, err);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_SPEC struct spec spec = {0};
    if (read_spec(call, &spec, err) < 0)
        return -1;
    return run_server(&spec, &(struct spec_reader){read_spec, call});
}

const struct verb verb_run = {
    .name = "run",
    .operands = "SERVER",
    .summary = "Run one sandboxed server on stdio",
    .details =
        "WORDS are the server's arguments. For a built-in, a first word that does not start\n"
        "with - is a command to run in the same box instead, except that filesystem takes\n"
        "absolute paths as its folders.\n\n"
        "Exits with the box's status: 125 if mcp-box itself fails, 126 or 127 if the command\n"
        "cannot be run or found.",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .failure_status = STATUS_OWN_FAILURE,
    .run = run,
};
