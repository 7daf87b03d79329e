#include "image/reference.h"

#include "base/text.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_AND_DIGITS
#define TAG_MAX_BYTES 128

static bool is_made_of(struct span text, const char *allowed) {
    for (size_t i = 0; i < text.len; i++)
        if (span_find(span_of(allowed), text.ptr[i]) == NULL)
            return false;
    return text.len > 0;
}

bool reference_is_sha256(struct span text) {
    return text.len == 64 && is_made_of(text, "0123456789abcdef");
}

static bool is_path(struct span path) {
    struct span part;
    for (struct span rest = path; text_split(&rest, '/', &part);)
        if (!is_made_of(span_head(part, 1), LOWER_AND_DIGITS) ||
            !is_made_of(part, LOWER_AND_DIGITS "._-"))
            return false;
    return path.len > 0 && path.ptr[path.len - 1] != '/';
}

/* Cuts `text` at `separator`, and says whether there was one. */
static bool cut(struct span *text, char separator, struct span *after) {
    const char *at = span_find(*text, separator);
    if (at == NULL)
        return false;
    *after = span_between(at + 1, span_end(*text));
    *text = span_between(text->ptr, at);
    return true;
}

static bool split(struct span text, struct reference *out) {
    if (cut(&text, '@', &out->digest) &&
        !(span_starts(out->digest, "sha256:") && reference_is_sha256(span_skip(out->digest, 7))))
        return false;
    struct span first = text;
    if (cut(&first, '/', &out->path) &&
        (span_find(first, '.') != NULL || span_find(first, ':') != NULL ||
         span_is(first, "localhost"))) {
        out->host = first;
        if (!is_made_of(span_head(first, 1), LETTERS_AND_DIGITS) ||
            !is_made_of(first, LETTERS_AND_DIGITS ".:-"))
            return false;
    } else {
        out->path = text;
    }
    if (cut(&out->path, ':', &out->tag) &&
        (out->tag.len > TAG_MAX_BYTES || !is_made_of(out->tag, LETTERS_AND_DIGITS "._-")))
        return false;
    out->name = span_between(text.ptr, span_end(out->path));
    return is_path(out->path);
}

int reference_parse(const char *text, struct reference *reference, struct error *err) {
    *reference = (struct reference){0};
    if (strlen(text) <= REFERENCE_MAX_BYTES && split(span_of(text), reference))
        return 0;
    return error_set(err,
                     "'%.200s' is not the name of an image; write "
                     "[HOST/]PATH[:TAG][@sha256:DIGEST], with PATH in lower case",
                     text);
}
