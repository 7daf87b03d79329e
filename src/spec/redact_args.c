#include "spec/redact_args.h"

#include "base/alphabet.h"
#include "base/text.h"

#define WORD_BYTES ALNUM "_-."
#define BLANKS " \t\r\n"
#define LOGIN_MAX_BYTES (8 * KIB) /* bounds the search for an "@" */
#define TOKEN_MIN_BYTES 20
#define KNOWN_MIN_BYTES 4

static bool starts_with_one_of(struct span text, const char *bytes) {
    return text.len > 0 && text_is_one_of(text.ptr[0], bytes);
}

static struct span take_while(struct span text, const char *bytes) {
    size_t len = 0;
    while (len < text.len && text_is_one_of(text.ptr[len], bytes))
        len++;
    return span_head(text, len);
}

static struct span take_until(struct span text, const char *bytes) {
    size_t len = 0;
    while (len < text.len && !text_is_one_of(text.ptr[len], bytes))
        len++;
    return span_head(text, len);
}

static struct span skip_while(struct span text, const char *bytes) {
    return span_skip(text, take_while(text, bytes).len);
}

static bool is_any_word(struct span text, const char *const *words) {
    while (*words != NULL && !text_is_in_any_case(text, *words))
        words++;
    return *words != NULL;
}

static bool next_name_part(struct span *rest, struct span *part) {
    *rest = skip_while(*rest, "_-.");
    *part = take_until(*rest, "_-.");
    *rest = span_skip(*rest, part->len);
    return part->len > 0;
}

static bool ends_in_any_case(struct span text, const char *ending) {
    size_t len = strlen(ending);
    return text.len >= len && text_is_in_any_case(span_skip(text, text.len - len), ending);
}

bool redact_name_is_secret(struct span name) {
    /* Each may end a word of the name, as in APIKEY. */
    static const char *const endings[] = {
        "token",   "secret",        "key",         "password",   "passwd", "passphrase", "pass",
        "pwd",     "pat",           "auth",        "credential", "cookie", "session",    "dsn",
        "headers", "authorization", "credentials", "webhook",    "bearer"};
    for (struct span part; next_name_part(&name, &part);)
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (ends_in_any_case(part, endings[i]))
                return true;
    return false;
}

/* --token-file and --no-auth speak of a credential, and are not followed by one. */
static bool names_a_credential(struct span name) {
    static const char *const harmless[] = {"file",    "path",   "dir",    "mode", "type",
                                           "method",  "stdin",  "env",    "name", "enabled",
                                           "timeout", "compat", "bypass", NULL};
    static const char *const also[] = {"sig", "signature", "jwt", "pw", NULL};
    struct span last = SPAN_NONE;
    for (struct span rest = name, part; next_name_part(&rest, &part);)
        last = part;
    if (span_starts(name, "--no-") || is_any_word(last, harmless))
        return false;
    return redact_name_is_secret(name) || is_any_word(last, also);
}

static bool is_credential(struct span value) {
    static const char *const switches[] = {"true", "false", NULL};
    return value.len > 0 && !is_any_word(value, switches) && !span_starts(value, "[secret:");
}

/* "Bearer abc" gives "abc". */
static struct span without_scheme(struct span value) {
    static const char *const schemes[] = {"bearer", "basic", "token", NULL};
    struct span first = take_until(value, " ");
    return first.len < value.len && is_any_word(first, schemes)
               ? skip_while(span_skip(value, first.len), " ")
               : value;
}

/* In USER:PASSWORD@HOST. People leave "/", "#" and "@" in a password unescaped. */
static struct span find_login_password(struct span text, char separator) {
    text = take_until(span_head(text, LOGIN_MAX_BYTES), BLANKS "\"");
    struct span user = take_until(text, ":/?#[");
    struct span rest = span_skip(text, user.len);
    if (rest.len == 0 || rest.ptr[0] != separator)
        return SPAN_NONE;
    rest = span_skip(rest, 1);
    struct span after_port = skip_while(rest, DIGITS);
    const char *end = span_find(rest, '@');
    if (end == NULL || (after_port.len < rest.len && starts_with_one_of(after_port, "/?")))
        return SPAN_NONE;
    struct span host = take_until(span_between(end, span_end(rest)), "/?;");
    for (size_t i = 0; i < host.len; i++)
        if (host.ptr[i] == '@')
            end = host.ptr + i;
    return span_between(rest.ptr, end);
}

/* `text` follows "://". A web address with a user and no password has a token for its user. */
static struct span find_in_url(struct span scheme, struct span text) {
    struct span password = find_login_password(text, ':');
    struct span user = take_until(span_head(text, LOGIN_MAX_BYTES), BLANKS "\"/?#@");
    bool has_user = span_starts(span_skip(text, user.len), "@");
    if (password.len == 0 && has_user &&
        (text_is_in_any_case(scheme, "https") || text_is_in_any_case(scheme, "http")))
        return user;
    return password;
}

/* The value that starts `text`: what is in its quotes, or else all up to one of `ends`. */
static struct span take_value(struct span text, const char *ends) {
    if (span_starts(text, "\\\""))
        return take_until(span_skip(text, 2), "\"");
    if (!starts_with_one_of(text, "\"'"))
        return take_until(text, ends);
    struct span inside = span_skip(text, 1);
    size_t len = 0;
    while (len < inside.len && inside.ptr[len] != text.ptr[0])
        len += inside.ptr[len] == '\\' ? 2 : 1;
    return span_head(inside, len);
}

/* After NAME=. What stands before the name tells a query from a connection string or a script. */
static struct span find_assigned(char before, struct span text) {
    text = skip_while(text, " ");
    if (span_starts(text, "{") && before == ';') /* ODBC's quotes */
        return take_until(span_skip(text, 1), "}");
    if (text_is_one_of(before, "?&#"))
        return take_until(text, BLANKS "&#\"'");
    return take_value(text, before == ';' ? ";\n" : BLANKS);
}

/* After NAME:, in a header or in JSON. */
static struct span find_labelled(char before, struct span text) {
    text = skip_while(text, " ");
    if (text_is_one_of(before, "/@[") || starts_with_one_of(text, "{["))
        return SPAN_NONE; /* a host and its port, a mark of ours, or more JSON */
    return without_scheme(take_value(text, before == '\'' ? "'\n" : "\"\n"));
}

/* curl's -u USER:PASSWORD, and not docker's -u UID:GID. */
static struct span find_after_user(struct span login) {
    struct span password = span_skip(login, take_until(login, ":").len + 1);
    return skip_while(password, DIGITS).len > 0 ? password : SPAN_NONE;
}

static bool is_user_flag(struct span word) {
    return span_is(word, "-u") || span_is(word, "--user") || span_is(word, "--proxy-user");
}

static bool is_well_known_token(struct span word) {
    static const char *const prefixes[] = {"ghp_",  "gho_",     "ghs_",     "github_pat_", "glpat-",
                                           "sk-",   "sk_live_", "sk_test_", "rk_live_",    "xoxb-",
                                           "xoxp-", "sbp_",     "napi_",    "AIza",        "eyJ"};
    for (size_t i = 0; word.len >= TOKEN_MIN_BYTES && i < COUNT_OF(prefixes); i++)
        if (span_starts(word, prefixes[i]))
            return true;
    return false;
}

/* The credential that `word` is or announces. `before` is the byte before it, `rest` all after. */
static struct span find_at_word(char before, struct span word, struct span rest) {
    if (is_well_known_token(word))
        return word;
    if (span_starts(rest, "://"))
        return find_in_url(word, span_skip(rest, strlen("://")));
    /* Oracle's form is jdbc:oracle:thin:USER/PASSWORD@HOST. */
    if (text_is_in_any_case(word, "thin") && span_starts(rest, ":"))
        return find_login_password(span_skip(rest, 1), '/');
    if (is_user_flag(word) && starts_with_one_of(rest, " ="))
        return find_after_user(take_value(skip_while(rest, " ="), BLANKS));
    struct span login = find_login_password(span_between(word.ptr, span_end(rest)), ':');
    if (login.len > 0 && span_starts(span_between(span_end(login), span_end(rest)), "@tcp("))
        return login; /* as Go's MySQL driver has it */
    if (!names_a_credential(word))
        return SPAN_NONE;
    struct span sign = skip_while(skip_while(rest, "\\\"'"), " ");
    if (span_starts(sign, "="))
        return find_assigned(before, span_skip(sign, 1));
    if (span_starts(sign, ":"))
        return find_labelled(before, span_skip(sign, 1));
    bool takes_next = span_starts(word, "-") || text_is_in_any_case(word, "bearer");
    if (takes_next && span_starts(rest, " ") && !span_starts(sign, "--"))
        return without_scheme(take_value(sign, BLANKS));
    return SPAN_NONE;
}

/* The first credential in `text`, or nothing. `before` is the byte before the text. */
static struct span find_credential(char before, struct span text) {
    while (text.len > 0) {
        struct span word = take_while(text, WORD_BYTES);
        struct span found =
            word.len > 0 ? find_at_word(before, word, span_skip(text, word.len)) : SPAN_NONE;
        if (is_credential(found))
            return found;
        if (text.ptr[0] != ' ' || before != ';')
            before = text.ptr[0];
        text = span_skip(text, word.len > 0 ? word.len : 1);
    }
    return SPAN_NONE;
}

/* Appends `text` up to the credential in it, and the mark. Returns what follows. */
static struct span replace(struct span text, struct span credential, struct buf *out,
                           struct strv *found) {
    buf_add_span(out, span_between(text.ptr, credential.ptr));
    buf_add_str(out, REDACTED);
    if (found != NULL)
        strv_add_span(found, credential);
    return span_between(span_end(credential), span_end(text));
}

/* The part of a value that its name alone shows to be a credential. */
static struct span find_by_name(struct span name, struct span value) {
    if (is_user_flag(name))
        return find_after_user(value);
    return names_a_credential(name) ? without_scheme(value) : SPAN_NONE;
}

void redact_value(struct span name, struct span value, struct buf *out, struct strv *found) {
    struct span credential = find_by_name(name, value);
    if (!is_credential(credential))
        credential = find_credential(' ', value);
    while (credential.len > 0) {
        value = replace(value, credential, out, found);
        credential = find_credential(' ', value);
    }
    buf_add_span(out, value);
}

void redact_argument(const char *previous, const char *argument, struct buf *out,
                     struct strv *found) {
    struct span value = span_of(argument);
    struct span flag = take_while(value, WORD_BYTES);
    if (span_starts(flag, "-") && argument[flag.len] == '=') {
        buf_add(out, argument, flag.len + 1);
        redact_value(flag, span_skip(value, flag.len + 1), out, found);
        return;
    }
    flag = span_of(previous);
    bool follows_flag = span_starts(flag, "-") && skip_while(flag, WORD_BYTES).len == 0;
    if (!follows_flag || span_starts(value, "--"))
        flag = span_of("");
    redact_value(flag, value, out, found);
}

static size_t longest_known(const struct strv *found, struct span text) {
    size_t longest = 0;
    for (size_t i = 0; i < found->len; i++)
        if (found->items[i][0] == text.ptr[0] && span_starts(text, found->items[i]) &&
            strlen(found->items[i]) > longest)
            longest = strlen(found->items[i]);
    return longest >= KNOWN_MIN_BYTES ? longest : 0;
}

void redact_known(const struct strv *found, struct span text, struct buf *out) {
    while (text.len > 0) {
        size_t len = longest_known(found, text);
        buf_add_span(out, len > 0 ? span_of(REDACTED) : span_head(text, 1));
        text = span_skip(text, len > 0 ? len : 1);
    }
}
