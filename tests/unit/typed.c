#include "unit/typed.h"

#include "base/text.h"
#include "cli/verb.h"
#include "unit/unit.h"

int spec_from_line(const char *line, struct spec *spec, struct error *err) {
    AUTO_STRV struct strv words = {0};
    struct span word;
    for (struct span rest = span_of(line); text_split(&rest, ' ', &word);)
        strv_add_span(&words, word);
    ck_assert(setenv("HOME", scratch_dir(), 1) == 0 && unsetenv("XDG_CONFIG_HOME") == 0);
    AUTO(invocation_free) struct invocation call = {0};
    if (invocation_parse(&call, &verb_run, words.items, err) < 0)
        return -1;
    return invocation_spec(&call, call.operands.items[0], spec, err);
}

struct spec spec_of(const char *line) {
    struct spec spec = {0};
    struct error err;
    if (spec_from_line(line, &spec, &err) < 0)
        ck_abort_msg("%s: %s", line, err.text);
    return spec;
}
