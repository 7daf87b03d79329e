#include "convert/moved_secrets.h"

#include <ctype.h>

#include "base/text.h"
#include "convert/variables.h"
#include "spec/redact_args.h"

#define LABEL_MAX_BYTES 40
#define CREDENTIAL_MIN_BYTES 7 /* so that `--auth oauth` and `--max-token 100000` stay */

static bool is_taken(const struct reading *reading, const struct buf *name) {
    return variables_find(&reading->conversion->variables, buf_view(name)) != NULL ||
           variables_find(reading->line.variables, buf_view(name)) != NULL ||
           variables_find(&reading->assigned, buf_view(name)) != NULL;
}

static void put_name(const struct reading *reading, const char *prefix, struct span label,
                     struct buf *name) {
    buf_printf(name, "%s_", prefix);
    for (size_t i = 0; i < min_size(label.len, LABEL_MAX_BYTES); i++) {
        unsigned char byte = (unsigned char)label.ptr[i];
        buf_add_char(name, isalnum(byte) ? (char)toupper(byte) : '_');
    }
    size_t len = name->len;
    for (size_t count = 2; is_taken(reading, name); count++) {
        buf_truncate(name, len);
        buf_printf(name, "_%zu", count);
    }
}

int moved_secrets_add(struct reading *reading, const char *prefix, struct span label,
                      struct span value, struct buf *out, struct error *err) {
    struct conversion *conversion = reading->conversion;
    AUTO_BUF struct buf name = {0};
    put_name(reading, prefix, label, &name);
    strv_addf(&conversion->moved, "%s=%.*s", buf_str(&name), SPAN_ARG(value));
    strv_add(&conversion->variables, conversion->moved.items[conversion->moved.len - 1]);
    buf_printf(out, "[secret:%s]", buf_str(&name));
    return conversion_set(conversion, "secrets", buf_str(&name), err);
}

/* The part of a value that has to move; empty if none does. `name` is its flag, or empty. */
static struct span find_secret(const struct reading *reading, struct span name, const char *value) {
    AUTO_BUF struct buf masked = {0};
    AUTO(texts_wipe) struct strv found = {0};
    redact_value(name, span_of(value), &masked, &found);
    if (found.len == 0 || strstr(value, "[secret:") != NULL)
        return SPAN_NONE;
    /* A URL moves whole, as a password such as "postgres" would be masked in every result. */
    if (found.len > 1 || has_password(value) || is_filled_in(&reading->line, value))
        return span_of(value);
    const char *start = strstr(value, found.items[0]);
    size_t len = strlen(found.items[0]);
    return start != NULL && len >= CREDENTIAL_MIN_BYTES ? (struct span){start, len} : SPAN_NONE;
}

static int move_from_word(struct reading *reading, const char *previous, char **word,
                          struct error *err) {
    const char *equals = (*word)[0] == '-' ? strchr(*word, '=') : NULL;
    const char *value = equals != NULL ? equals + 1 : *word;
    bool follows_flag = previous[0] == '-' && strchr(previous, '=') == NULL;
    struct span flag =
        equals != NULL ? span_between(*word, equals) : span_of(follows_flag ? previous : "");
    bool is_path = is_spelled_as_path(&reading->line, value) && names_a_file(&reading->line, value);
    if (value[0] == '-' || is_path || span_starts(span_of(value), WORKSPACE_TARGET))
        return 0;
    struct span secret = find_secret(reading, flag, value);
    if (secret.len == 0)
        return 0;
    while (span_starts(flag, "-"))
        flag = span_skip(flag, 1);
    struct span label = has_password(value) ? span_of("URL") : flag.len > 0 ? flag : span_of("KEY");
    AUTO_BUF struct buf marked = {0};
    buf_add_span(&marked, span_between(*word, secret.ptr));
    if (moved_secrets_add(reading, "ARG", label, secret, &marked, err) < 0)
        return -1;
    buf_add_str(&marked, span_end(secret));
    wipe(*word, strlen(*word));
    free(*word);
    *word = buf_take(&marked);
    return 0;
}

int moved_secrets_from_arguments(struct reading *reading, struct error *err) {
    struct strv *words = &reading->conversion->overrides.words;
    for (size_t i = 0; i < words->len; i++)
        if (move_from_word(reading, i > 0 ? words->items[i - 1] : "", &words->items[i], err) < 0)
            return -1;
    return 0;
}

static int put_field(struct reading *reading, struct span field, struct buf *out,
                     struct error *err) {
    AUTO_BUF struct buf value = {.secret = true};
    struct span name = SPAN_NONE;
    struct span rest = field;
    text_split(&rest, '=', &name);
    buf_add_span(&value, rest);
    /* A secret is escaped as it goes into a URL, so one that is escaped already has to stay. */
    if (span_contains(rest, "%") || find_secret(reading, name, buf_str(&value)).len == 0) {
        buf_add_span(out, field);
        return 0;
    }
    buf_printf(out, "%.*s=", SPAN_ARG(name));
    return moved_secrets_add(reading, "URL", name, rest, out, err);
}

int moved_secrets_from_url(struct reading *reading, const char *url, struct buf *out,
                           struct error *err) {
    size_t lead = strcspn(url, "?");
    buf_add(out, url, lead);
    struct span field;
    for (struct span rest = span_skip(span_of(url), lead + 1); text_split(&rest, '&', &field);) {
        buf_add_char(out, field.ptr == url + lead + 1 ? '?' : '&');
        if (put_field(reading, field, out, err) < 0)
            return -1;
    }
    return 0;
}
