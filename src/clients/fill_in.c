#include "clients/fill_in.h"

#include <ctype.h>

#include "base/text.h"
#include "convert/entry_paths.h"
#include "convert/reading.h"
#include "convert/variables.h"
#include "os/caller.h"

#define STAND_IN "unknown"

/* The reference that starts at `at`, such as ${NAME}, {env:NAME} or $NAME; empty if none does. */
static struct span reference_at(const struct client *client, const char *at) {
    size_t len = 0;
    if (span_starts(span_of(at), "${{") && strstr(at, "}}") != NULL) {
        len = (size_t)(strstr(at, "}}") - at) + strlen("}}");
    } else if (at[0] == '{' || (at[0] == '$' && at[1] == '{')) {
        size_t lead = at[0] == '$' ? strlen("${") : strlen("{");
        size_t end = lead + strcspn(at + lead, "{}");
        len = at[end] == '}' ? end + 1 : 0;
    } else if (at[0] == '$' && (isalpha((unsigned char)at[1]) || at[1] == '_')) {
        for (len = 1; isalnum((unsigned char)at[len]) || at[len] == '_';)
            len++;
    }
    AUTO_FREE char *reference = text_copy((struct span){at, len});
    return (struct span){at, client_would_expand(client, reference) ? len : 0};
}

static void note(struct strv *list, struct span reference) {
    AUTO_FREE char *text = text_copy(reference);
    if (list != NULL && !strv_has(list, text))
        strv_add(list, text);
}

/* NULL if only the client knows. */
static const char *value_of(const struct filling *filling, const char *name,
                            struct span reference) {
    if (is_among(name, " workspaceFolder workspaceRoot CLAUDE_PROJECT_DIR PWD "))
        return filling->project;
    if (is_among(name, " userHome HOME "))
        return caller_home(NULL);
    if (is_among(name, " pathSeparator / "))
        return "/";
    const char *value = variables_is_name(span_of(name)) ? getenv(name) : NULL;
    if (value != NULL)
        note(filling->read, reference);
    return value;
}

static bool put_value(const struct filling *filling, struct span reference, struct buf *out) {
    size_t lead = strspn(reference.ptr, "${");
    struct span inside = span_skip(reference, lead);
    inside.len -= inside.len > 0 && span_end(inside)[-1] == '}';
    AUTO_FREE char *name =
        text_copy(span_skip(inside, span_starts(inside, "env:") ? strlen("env:") : 0));
    char *fallback = strstr(name, ":-");
    if (fallback != NULL) {
        *fallback = '\0';
        fallback += strlen(":-");
    }
    const char *value = value_of(filling, name, reference);
    if (fallback != NULL && (value == NULL || value[0] == '\0'))
        value = fallback;
    if (value != NULL) {
        buf_add_str(out, value);
        return true;
    }
    bool is_folder = filling->some_folder != NULL && entry_paths_asks_for_one(name);
    buf_add_str(out, is_folder ? filling->some_folder : STAND_IN);
    note(filling->guessed, reference);
    return false;
}

bool fill_in(const struct filling *filling, const char *text, struct buf *out) {
    bool is_known = true;
    while (*text != '\0') {
        size_t plain = strcspn(text, "${");
        struct span reference = plain == 0 ? reference_at(filling->client, text) : SPAN_NONE;
        if (reference.len > 0) {
            is_known &= put_value(filling, reference, out);
            text += reference.len;
            continue;
        }
        plain += plain == 0;
        buf_add(out, text, plain);
        text += plain;
    }
    return is_known;
}
