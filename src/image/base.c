#include "image/base.h"

#include "base/text.h"
#include "image/pull.h"
#include "os/settings.h"
#include "spec/reference.h"

/* A Dockerfile of ours names its usual base as `ARG argument=IMAGE`. */
static const struct base_kind {
    const char *argument;
    enum setting_id setting;
} kinds[] = {
    {"BASE_DEBIAN", SETTING_BASE_DEBIAN},
    {"BASE_NODE", SETTING_BASE_NODE},
    {"BASE_PYTHON", SETTING_BASE_PYTHON},
};

/* NULL for a recipe that goes on top of any image. */
static const struct base_kind *find_kind(const struct recipe *recipe, struct span *usual) {
    const struct asset *dockerfile = asset_find(recipe->dockerfile);
    struct span rest = dockerfile != NULL ? dockerfile->bytes : SPAN_NONE;
    for (struct span line; text_split(&rest, '\n', &line);) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            AUTO_FREE char *start = text_format("ARG %s=", kinds[i].argument);
            if (!span_starts(line, start))
                continue;
            *usual = span_skip(line, strlen(start));
            return &kinds[i];
        }
    }
    return NULL;
}

const char *base_argument(const struct recipe *recipe) {
    struct span usual;
    const struct base_kind *kind = find_kind(recipe, &usual);
    return kind != NULL ? kind->argument : "BASE";
}

const char *base_from_setting(const struct recipe *recipe) {
    struct span usual;
    const struct base_kind *kind = find_kind(recipe, &usual);
    return kind != NULL ? setting_text(kind->setting) : NULL;
}

static int pull_if_missing(const struct engine *engine, const char *base, bool afresh,
                           struct error *err) {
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

char *base_get(const struct engine *engine, const struct recipe *recipe,
               const struct source *source, bool afresh, struct error *err) {
    struct span usual;
    const struct base_kind *kind = find_kind(recipe, &usual);
    if (kind == NULL) {
        error_format(err, "this binary's %s names no base", recipe->dockerfile);
        return NULL;
    }
    const char *own = source != NULL ? source->base : NULL;
    const char *named = own != NULL ? own : setting_text(kind->setting);
    bool has_python =
        source != NULL && source->python != NULL && kind->setting == SETTING_BASE_PYTHON;
    char *base = named != NULL ? text_copy(span_of(named))
                 : has_python  ? text_format("python:%s-slim", source->python)
                               : text_copy(usual);
    if (pull_if_missing(engine, base, afresh && named == NULL, err) == 0)
        return base;
    (void)error_wrap(err, "cannot get the base %.200s (%s names another)", base,
                     own != NULL ? "--base" : setting_name(kind->setting));
    free(base);
    return NULL;
}
