#include "secret/redact.h"

#include "base/json.h"
#include "base/utf8.h"
#include "unit/unit.h"

static struct error err;

static struct redactor redactor_of(const char *first, const char *second) {
    struct buf values = {0};
    struct redactor redactor;
    buf_printf(&values, "A=%s%cB=%s%c", first, '\0', second, '\0');
    ck_assert_int_eq(redactor_init(&redactor, &values, &err), 0);
    return redactor;
}

static void assert_masked(const struct redactor *redactor, const char *json, const char *expected) {
    AUTO_SPLICE struct splice splice = {.original = span_of(json)};
    struct span text;
    redact_json(redactor, &splice, splice.original);
    ck_assert_int_eq(splice_finish(&splice, &text, &err), 0);
    assert_span(text, expected);
}

TEST(keys_and_numbers_are_masked_and_the_longer_secret_wins) {
    AUTO(redactor_free) struct redactor redactor = redactor_of("1234", "1234-long");
    assert_masked(&redactor, "{\"1234\": [1234, 12345, \"a1234-longer\", \"123\"]}",
                  "{\"[secret:A]\": [\"[secret:A]\", 12345, \"a[secret:B]er\", \"123\"]}");
}

TEST(an_escape_is_never_cut_in_two) {
    AUTO(redactor_free) struct redactor redactor = redactor_of("0041bc", "name");
    assert_masked(&redactor, "[\"\\u0041bc\", \"\\name\", \"\\\\\"]",
                  "[\"\\u0041bc\", \"[secret:B]\", \"\\\\\"]");
}

/* As any encoder might: each character plain where it may be, or as \u in either case. */
static void encode_randomly(struct span text, struct buf *out) {
    uint32_t code;
    for (size_t count; (count = utf8_decode(text, &code)) > 0; text = span_skip(text, count)) {
        if (random_below(3) > 0)
            json_put_escaped(out, span_head(text, count));
        else if (code >= 0x10000)
            buf_printf(out, "\\u%04x\\u%04X", 0xD800 + ((code - 0x10000) >> 10),
                       0xDC00 + (code & 0x3FF));
        else
            buf_printf(out, "\\u%04X", code);
    }
}

static void make_secret(struct buf *secret, struct buf *written) {
    static const char *const parts[] = {
        "n", "u", "\"", "\\", "/", "\n", "\x01", "\xC3\xA9", "\xF0\x9F\x94\x91"};
    buf_add_str(secret, "Kq");
    for (size_t left = random_below(8); left > 0; left--)
        buf_add_str(secret, random_item(parts));
    buf_add_str(secret, "Zj");
    encode_randomly(buf_view(secret), written);
    for (size_t depth = random_below(3); depth > 0; depth--) {
        AUTO_FREE char *inner = buf_take(written);
        json_put_escaped(written, span_of(inner));
    }
}

TEST(a_secret_is_found_under_any_escaping_and_any_cutting) {
    for (int i = 0; i < 3000; i++) {
        AUTO_BUF struct buf secret = {0};
        AUTO_BUF struct buf written = {0};
        AUTO_BUF struct buf json = {0};
        AUTO_BUF struct buf out = {0};
        make_secret(&secret, &written);
        AUTO(redactor_free) struct redactor redactor = redactor_of(secret.data, "other");
        buf_printf(&json, "\"K%s \xC3\xA9 Kq\"", written.data);
        assert_masked(&redactor, json.data, "\"K[secret:A] \xC3\xA9 Kq\"");

        struct redact_stream stream = {0};
        buf_add_span(&json, buf_view(&secret));
        for (struct span rest = buf_view(&json); rest.len > 0;) {
            struct span piece = span_head(rest, 1 + random_below(5));
            rest = span_skip(rest, piece.len);
            redact_stream_feed(&redactor, &stream, piece, rest.len == 0, &out);
            ck_assert(utf8_is_valid(buf_view(&out)));
        }
        buf_free(&stream.held);
        assert_span(buf_view(&out), "\"K[secret:A] \xC3\xA9 Kq\"[secret:A]");
    }
}
