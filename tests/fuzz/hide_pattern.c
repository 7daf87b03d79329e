/* The input is a pattern, a line break, and a path in a mount. */
#include "fuzz.h"

#include "base/text.h"
#include "os/path.h"
#include "spec/hide_rules.h"

FUZZ(input) {
    struct span first = SPAN_NONE;
    text_split(&input, '\n', &first);
    AUTO_FREE char *pattern = text_format("%.*s", SPAN_ARG(first));
    AUTO_FREE char *typed = text_format("/%.*s/name", SPAN_ARG(input));
    AUTO_FREE char *rest = path_tidy("/", typed);
    AUTO(hide_rules_free) struct hide_rules rules = {0};
    if (pattern[0] == '!' || hide_rules_add(&rules, pattern, "/base", true, NULL) < 0)
        return;
    struct hide_candidate file = {"/base", "/workspace", rest, true};
    bool is_hidden = hide_rules_match(&rules, &file, &(uint64_t){0}) != NULL;
    /* A later list's exception uncovers nothing. */
    require(hide_rules_add(&rules, "!*", "/base", true, NULL) == 0);
    require((hide_rules_match(&rules, &file, &(uint64_t){0}) != NULL) == is_hidden);
}
