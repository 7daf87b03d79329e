/* The server was refused a path that is hidden from it. */
#include "run/hints.h"

#include "base/text.h"

static bool is_refusal(struct span text) {
    return span_contains(text, "EACCES") || span_contains(text, "ermission denied");
}

/* A message may have only the name, as when the path was relative. */
void hint_hidden(const struct failure *failure, struct buf *hint) {
    const struct strv *hidden = &failure->plan->protection.hidden;
    for (struct span rest = failure->text, line; text_split(&rest, '\n', &line);) {
        for (size_t i = 0; is_refusal(line) && i < hidden->len; i++) {
            const char *name = strrchr(hidden->items[i], '/') + 1;
            if (name[0] == '\0' || !span_contains(line, name))
                continue;
            buf_printf(hint,
                       "%s is hidden from this server on purpose, by --hide or a policy such as "
                       "hide-secrets; only the user can change that",
                       name);
            return;
        }
    }
}
