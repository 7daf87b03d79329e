#include "oauth/logins.h"

#include "base/file.h"
#include "oauth/discovery.h"
#include "oauth/login.h"
#include "unit/unit.h"

#define SERVER "https://a.test/mcp"

static int load(const char *stored, const char *server, struct login *login, struct error *err) {
    ck_assert_int_eq(setenv("XDG_STATE_HOME", scratch_dir(), 1), 0);
    AUTO_FD int lock = logins_lock(SERVER, NULL);
    ck_assert_int_ge(lock, 0);
    AUTO_FREE char *path = logins_path(SERVER, NULL);
    assert_contains(path, "/mcp-box/logins/f654cbad294eba2e9e30c42e42c86806.json");
    ck_assert_int_eq(file_replace(path, span_of(stored), 0600, NULL), 0);
    return logins_load(server, login, err);
}

TEST(version_1_is_read_and_written_as_it_was_first_stored) {
    static const char stored[] =
        "{\"version\":1,\"issuer\":\"https://id.test\",\"resource\":\"" SERVER "\","
        "\"token_endpoint\":\"https://id.test/token\",\"revocation_endpoint\":\"\","
        "\"client_id\":\"c\",\"client_secret\":\"s\",\"client_auth\":\"client_secret_basic\","
        "\"redirect_uri\":\"http://127.0.0.1:5000/callback\",\"scope\":\"a b\","
        "\"access_token\":\"x\",\"refresh_token\":\"y\",\"zones\":1,\"refresh_at\":1798700000000}"
        "\n";
    AUTO_LOGIN struct login login = login_new();
    AUTO_BUF struct buf written = {0};
    ck_assert_int_eq(load(stored, "https://a.test/other", &login, NULL), 0);
    ck_assert_int_eq(load(stored, SERVER "/", &login, NULL), 1);
    ck_assert_int_eq(logins_remove(SERVER, NULL) + logins_save(SERVER, &login, NULL), 0);
    AUTO_FREE char *path = logins_path(SERVER, NULL);
    ck_assert_int_eq(file_read(path, MIB, &written, NULL), 0);
    assert_span(buf_view(&written), stored);
}

TEST(a_damaged_or_newer_login_gives_no_token) {
    AUTO_LOGIN struct login login = login_new();
    struct error err;
    ck_assert_int_eq(load("{\"version\":1,\"access_token\":\"a\\nB: c\"}", SERVER, &login, &err),
                     -1);
    assert_contains(err.text, "damaged");
    ck_assert_uint_eq(login.access_token.len, 0);
    ck_assert_int_eq(load("{\"version\":2,\"access_token\":\"a\"}", SERVER, &login, &err), -1);
    ck_assert_int_eq(err.kind, ERROR_UNSUPPORTED);
}

TEST(a_resource_has_to_hold_the_server) {
    static const char *const fitting[] = {"https://a.test", "https://A.test:443/v1/",
                                          "https://a.test/v1/mcp"};
    static const char *const others[] = {"",
                                         "https://a.test/v",
                                         "https://a.test/v1/mcp/x",
                                         "http://a.test/v1/mcp",
                                         "https://a.test:444",
                                         "https://b.test/v1/mcp"};
    AUTO_URL struct url server = {0};
    ck_assert_int_eq(url_parse(span_of("https://a.test/v1/mcp?x"), NULL, &server, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(fitting); i++)
        ck_assert_msg(discovery_resource_fits(span_of(fitting[i]), &server), "%s", fitting[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!discovery_resource_fits(span_of(others[i]), &server), "%s", others[i]);
}

TEST(an_answer_names_its_issuer_exactly_and_once) {
    static const char *const refused[] = {"code=a&iss=https://id.test/",
                                          "code=a&iss=https://ID.test",
                                          "code=a&iss=https://id.test&iss=x",
                                          "code=a&iss=",
                                          "code=a&iss=https://id.test%00",
                                          "code=a&code=b",
                                          "code="};
    AUTO_BUF struct buf code = {0};
    ck_assert_int_eq(login_read_answer(span_of("iss=https%3A%2F%2Fid.test&code=a%2Bb"),
                                       "https://id.test", true, &code, NULL),
                     0);
    assert_span(buf_view(&code), "a+b");
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        buf_clear(&code);
        ck_assert_msg(
            login_read_answer(span_of(refused[i]), "https://id.test", false, &code, NULL) < 0, "%s",
            refused[i]);
    }
}
