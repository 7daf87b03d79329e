#include "os/ca_bundle.h"

#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

static void set_bundle(const char *variable, const char *contents) {
    struct error err;
    AUTO_FREE char *path = text_format("%s/%s.pem", scratch_dir(), variable);
    ck_assert_int_eq(file_replace(path, span_of(contents), 0600, &err), 0);
    ck_assert_int_eq(setenv(variable, path, 1), 0);
}

TEST(the_setting_adds_to_the_systems_bundle) {
    struct error err;
    AUTO_BUF struct buf pem = {0};
    set_bundle("SSL_CERT_FILE", "system");
    set_bundle("MCP_BOX_CA_BUNDLE", "company");
    ck_assert_str_eq(ca_bundle_find(), getenv("SSL_CERT_FILE"));
    ck_assert_int_eq(ca_bundle_read_all(&pem, &err), 0);
    ck_assert_str_eq(buf_str(&pem), "system\ncompany");
}

TEST(a_bundle_that_cannot_be_read_is_named) {
    struct error err;
    AUTO_BUF struct buf pem = {0};
    set_bundle("SSL_CERT_FILE", "system");
    ck_assert_int_eq(setenv("MCP_BOX_CA_BUNDLE", "/no/such.pem", 1), 0);
    ck_assert_int_eq(ca_bundle_read_all(&pem, &err), -1);
    assert_contains(err.text, "MCP_BOX_CA_BUNDLE");
    assert_contains(err.text, "/no/such.pem");
}
