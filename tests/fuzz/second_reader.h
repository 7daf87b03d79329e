/* Reads the relay's output with cJSON, as a lenient peer would: keys in any case, and every one of
 * a repeated key. A fault in our own parser cannot then hide itself. */
#pragma once

#include <ctype.h>
#include <strings.h>

#include "fuzz/fuzz.h"
#include "os/jtree.h"

#define NUL_STAND_IN '\x01'

/* cJSON gives up on some JSON, so first NUL becomes NUL_STAND_IN, a surrogate becomes a letter, and
 * a number loses the digits past those that cJSON takes. */
static inline cJSON *second_read(struct span json) {
    AUTO_BUF struct buf text = {0};
    bool in_string = false;
    size_t digits = 0;
    for (size_t i = 0; i < json.len; i++) {
        struct span rest = span_skip(json, i);
        bool is_escape = in_string && rest.ptr[0] == '\\';
        in_string ^= rest.ptr[0] == '"';
        digits = !in_string && isdigit((unsigned char)rest.ptr[0]) ? digits + 1 : 0;
        const char *mended = span_starts(rest, "\\u0000")                             ? "\\u0001"
                             : span_starts(rest, "\\ud") || span_starts(rest, "\\uD") ? "\\u1"
                                                                                      : NULL;
        size_t len = !is_escape ? 1 : mended != NULL ? strlen(mended) : 2;
        if (digits <= 18)
            buf_add_span(&text,
                         is_escape && mended != NULL ? span_of(mended) : span_head(rest, len));
        i += len - 1;
    }
    require(strlen(buf_str(&text)) == text.len);
    cJSON *root = cJSON_ParseWithOpts(buf_str(&text), NULL, true);
    require(root != NULL);
    return root;
}

/* Whether a peer that ignores case and stops at NUL reads `text` as `word`. */
static inline bool reads_as(const char *text, const char *word) {
    size_t len = strlen(word);
    return text != NULL && strncasecmp(text, word, len) == 0 &&
           (text[len] == '\0' || text[len] == NUL_STAND_IN);
}

/* Whether `test` holds for any string at the end of a path such as {"a", "[]", "b", NULL}. A step
 * is a key, "{}" for every member or "[]" for every item. */
static inline bool any_string_at(const cJSON *value, const char *const *path,
                                 bool (*test)(const char *text)) {
    if (*path == NULL)
        return cJSON_IsString(value) && test(value->valuestring);
    bool is_any = strcmp(*path, cJSON_IsArray(value) ? "[]" : "{}") == 0;
    for (const cJSON *part = value->child; part != NULL; part = part->next)
        if ((is_any || reads_as(part->string, *path)) && any_string_at(part, path + 1, test))
            return true;
    return false;
}

#define PATH(...) ((const char *const[]){__VA_ARGS__, NULL})
