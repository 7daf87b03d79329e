#include "secret/secrets.h"

#include "base/file.h"
#include "base/text.h"
#include "secret/redact.h"
#include "unit/unit.h"
#include "wire/setup.h"

static void fetch_all(const char *const *texts, size_t count, struct secrets *secrets) {
    AUTO(secret_refs_free) struct secret_refs refs = {0};
    struct error err;
    for (size_t i = 0; i < count; i++) {
        AUTO(secret_ref_free) struct secret_ref ref = {0};
        ck_assert_msg(secret_ref_parse(texts[i], scratch_dir(), &ref, &err) == 0, "%s", err.text);
        secret_refs_put(&refs, &ref);
    }
    ck_assert_msg(secrets_fetch(&refs, &(struct mounts){0}, secrets, &err) == 0, "%s", err.text);
}

static void assert_variables(const struct secrets *secrets, const char *expected) {
    AUTO_BUF struct buf setup = {0};
    AUTO_BUF struct buf got = {0};
    secrets_put_setup(secrets, &setup);
    struct span rest = buf_view(&setup);
    for (const char *text; (text = setup_next(&rest, SETUP_VARIABLE)) != NULL;)
        buf_printf(&got, "%s;", text);
    assert_span(buf_view(&got), expected);
}

TEST(each_source_is_fetched_and_a_later_name_wins) {
    static const char *const texts[] = {"A=cmd:exit 1", "B", "C=file:key", "A=cmd:echo ran=it"};
    AUTO_SECRETS struct secrets secrets = {0};
    AUTO_FREE char *path = text_format("%s/key", scratch_dir());
    ck_assert_int_eq(file_replace(path, span_of("filed\r\n"), 0600, &(struct error){0}), 0);
    ck_assert_int_eq(setenv("B", "exported", 1), 0);
    fetch_all(texts, COUNT_OF(texts), &secrets);
    assert_variables(&secrets, SECRET_NAMES_VARIABLE "=A,B,C;A=ran=it;B=exported;C=filed;");
}

TEST(what_is_redacted_is_not_what_the_box_is_given) {
    AUTO_SECRETS struct secrets secrets = {0};
    AUTO(redactor_free) struct redactor redactor = {0};
    AUTO_BUF struct buf out = {0};
    fetch_all((const char *[]){"KEY=cmd:echo real-key"}, 1, &secrets);
    buf_clear(&secrets.items[0].in_box);
    buf_add_str(&secrets.items[0].in_box, "placeholder");
    assert_variables(&secrets, SECRET_NAMES_VARIABLE "=KEY;KEY=placeholder;");
    ck_assert_int_eq(secrets_redact(&secrets, &redactor, &(struct error){0}), 0);
    redact_text(&redactor, span_of("real-key placeholder"), true, &out);
    assert_span(buf_view(&out), "[secret:KEY] placeholder");
}

TEST(a_wrong_reference_is_refused_without_being_quoted) {
    static const char *const texts[] = {"A=hunter2", "A=http:hunter2", "A=env:", "hunter2!", "=x"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(secret_ref_free) struct secret_ref ref = {0};
        struct error err;
        ck_assert_int_eq(secret_ref_parse(texts[i], "/", &ref, &err), -1);
        assert_contains(err.text, "file:PATH");
        ck_assert_ptr_null(strstr(err.text, "hunter2"));
    }
}
