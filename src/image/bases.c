#include "image/bases.h"

#include <stdio.h>

#include "base/text.h"
#include "image/pull.h"
#include "image/reference.h"
#include "os/env.h"

#define BASE_LINE "ARG BASE_" /* and then NAME=IMAGE */

static int get_base(const struct engine *engine, const char *base, bool afresh, struct error *err) {
    struct reference parts;
    /* An engine knows more forms of name than we do, so such a one is left to its build. */
    if (reference_parse(base, &parts, err) < 0)
        return 0;
    AUTO_IMAGE struct image image = {0};
    int found = afresh ? 0 : image_find(engine, base, &image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    return pull_image(engine, base, NULL, err) < 0 ? -1 : 0;
}

/* `declaration` is NAME=IMAGE. The variable MCP_BOX_BASE_NAME chooses another image. */
static int get_declared(const struct engine *engine, struct span declaration, bool afresh,
                        struct error *err) {
    struct span name = {0};
    text_split(&declaration, '=', &name);
    AUTO_FREE char *variable = text_format("MCP_BOX_BASE_%.*s", SPAN_ARG(name));
    AUTO_FREE char *usual = text_format("%.*s", SPAN_ARG(declaration));
    if (variable == NULL || usual == NULL)
        return error_no_memory(err);
    const char *base = env_or(variable, usual);
    if (get_base(engine, base, afresh && env_get(variable) == NULL, err) < 0)
        return error_wrap(err, "cannot get the base %.200s (%s names another)", base, variable);
    return 0;
}

int bases_get(const struct engine *engine, const struct recipe *recipe, bool afresh,
              struct error *err) {
    char path[sizeof recipe->name + 32];
    snprintf(path, sizeof path, "images/%s/Dockerfile", recipe->name);
    const struct asset *dockerfile = asset_find(path);
    if (dockerfile == NULL)
        return error_set(err, "this binary has no %s", path);
    struct span line;
    for (struct span rest = dockerfile->bytes; text_split(&rest, '\n', &line);)
        if (span_starts(line, BASE_LINE) &&
            get_declared(engine, span_skip(line, strlen(BASE_LINE)), afresh, err) < 0)
            return -1;
    return 0;
}
