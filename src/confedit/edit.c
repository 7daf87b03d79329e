#include "confedit/edit.h"

#include "base/canonical.h"
#include "confedit/jsonc.h"
#include "confedit/toml.h"

int edit_read(enum syntax syntax, struct span text, struct buf *json, struct error *err) {
    if (span_starts(text, "\xFF\xFE") || span_starts(text, "\xFE\xFF"))
        return error_set(err, "it is UTF-16, not UTF-8");
    if (text.ptr == NULL)
        text = span_of("");
    int result =
        syntax == SYNTAX_TOML ? toml_read(text, json, err) : jsonc_read(syntax, text, json, err);
    return result < 0 ? -1 : buf_check(json, err);
}

int edit_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                  struct error *err) {
    *spelling = SPAN_NONE;
    return syntax == SYNTAX_TOML ? toml_spelling(text, keys, spelling, err)
                                 : jsonc_spelling(syntax, text, keys, spelling, err);
}

/* Takes the draft if it parses and, given `expected`, has that at `keys`. */
static int accept_draft(enum syntax syntax, struct buf *text, struct buf *draft, struct keys keys,
                        const struct span *expected, struct error *err) {
    AUTO_BUF struct buf json = {.secret = true};
    if (buf_check(draft, err) < 0)
        return -1;
    if (edit_read(syntax, buf_view(draft), &json, err) < 0 ||
        (expected != NULL && !canonical_equal(keys_follow(buf_view(&json), keys), *expected)))
        return error_set(err, "'%s' cannot be changed safely in a file of this layout",
                         keys.names[keys.len - 1]);
    struct buf old = *text;
    *text = *draft;
    *draft = old;
    return 0;
}

int edit_set(enum syntax syntax, struct buf *text, struct keys keys, struct span json,
             struct error *err) {
    AUTO_BUF struct buf draft = {.secret = true};
    int result = syntax == SYNTAX_TOML ? toml_set(buf_view(text), keys, json, &draft, err)
                                       : jsonc_set(syntax, buf_view(text), keys, json, &draft, err);
    return result < 0 ? -1 : accept_draft(syntax, text, &draft, keys, &json, err);
}

int edit_respell(enum syntax syntax, struct buf *text, struct keys keys, struct span spelling,
                 struct error *err) {
    struct span old;
    if (edit_spelling(syntax, buf_view(text), keys, &old, err) < 0)
        return -1;
    if (old.ptr == NULL)
        return error_set(err, "'%s' is missing", keys.names[keys.len - 1]);
    AUTO_BUF struct buf draft = {.secret = true};
    layout_splice(buf_view(text), old, spelling, &draft);
    return accept_draft(syntax, text, &draft, keys, NULL, err);
}

int edit_remove(enum syntax syntax, struct buf *text, struct keys keys, struct error *err) {
    AUTO_BUF struct buf draft = {.secret = true};
    int result = syntax == SYNTAX_TOML ? toml_remove(buf_view(text), keys, &draft, err)
                                       : jsonc_remove(syntax, buf_view(text), keys, &draft, err);
    return result < 0 ? -1 : accept_draft(syntax, text, &draft, keys, &SPAN_NONE, err);
}
