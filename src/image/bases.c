#include "image/bases.h"

#include "base/text.h"
#include "image/pull.h"
#include "os/settings.h"
#include "spec/reference.h"

/* A Dockerfile of ours names its usual base behind `line`. The setting chooses another. */
static const struct {
    const char *line;
    enum setting_id setting;
} bases[] = {
    {"ARG BASE_DEBIAN=", SETTING_BASE_DEBIAN},
    {"ARG BASE_NODE=", SETTING_BASE_NODE},
    {"ARG BASE_PYTHON=", SETTING_BASE_PYTHON},
};

static int get_base(const struct engine *engine, const char *base, bool afresh, struct error *err) {
    struct reference parts;
    /* An engine knows more forms of name than we do, so such a one is left to its build. */
    if (reference_parse(base, &parts, NULL) < 0)
        return 0;
    AUTO_IMAGE struct image image = {0};
    int found = afresh ? 0 : image_find(engine, base, &image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    return pull_image(engine, base, NULL, err) < 0 ? -1 : 0;
}

static int get_if_declared(const struct engine *engine, struct span line, bool afresh,
                           struct error *err) {
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        if (!span_starts(line, bases[i].line))
            continue;
        AUTO_FREE char *usual = text_copy(span_skip(line, strlen(bases[i].line)));
        const char *chosen = setting_text(bases[i].setting);
        const char *base = chosen != NULL ? chosen : usual;
        if (get_base(engine, base, afresh && chosen == NULL, err) < 0)
            return error_wrap(err, "cannot get the base %.200s (%s names another)", base,
                              setting_name(bases[i].setting));
    }
    return 0;
}

int bases_get(const struct engine *engine, const struct recipe *recipe, bool afresh,
              struct error *err) {
    const struct asset *dockerfile = asset_find(recipe->dockerfile);
    if (dockerfile == NULL)
        return error_set(err, "this binary has no %s", recipe->dockerfile);
    struct span line;
    for (struct span rest = dockerfile->bytes; text_split(&rest, '\n', &line);)
        if (get_if_declared(engine, line, afresh, err) < 0)
            return -1;
    return 0;
}
