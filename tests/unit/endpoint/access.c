/* Flags, hosts and tokens: what decides who gets in. Nothing here opens a socket. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "endpoint/callers.h"
#include "endpoint/hosts.h"
#include "endpoint/tokens.h"
#include "unit/unit.h"

#define AUTO_OPTIONS AUTO(endpoint_options_free)
#define TOKEN "0123456789abcdef"

static void add(struct endpoint_options *options, enum endpoint_flag flag, const char *value) {
    ck_assert_int_eq(endpoint_options_add(options, flag, value, NULL), 0);
}

/* `flags` has a bit for each flag beside --http. Returns "" if they are taken. */
static const char *complaint(const char *address, unsigned flags) {
    static struct error err;
    AUTO_OPTIONS struct endpoint_options options = {0};
    if (address != NULL)
        add(&options, ENDPOINT_HTTP, address);
    for (enum endpoint_flag flag = 0; flag < ENDPOINT_FLAG_COUNT; flag++)
        if (flags & 1U << flag)
            add(&options, flag, "x");
    return endpoint_options_check(&options, &err) < 0 ? err.text : "";
}

TEST(only_loopback_goes_without_tls_or_a_token) {
    static const char *const loopback[] = {"80", "localhost:80", "127.0.0.2:0", "[::1]:65535"};
    static const char *const others[] = {"0.0.0.0:80", "[::]:80", "192.0.2.1:80", "[::ffff:0:0]:1"};
    unsigned tls = 1U << ENDPOINT_TLS_CERT | 1U << ENDPOINT_TLS_KEY;
    for (size_t i = 0; i < COUNT_OF(loopback); i++) {
        ck_assert_str_eq(complaint(loopback[i], 1U << ENDPOINT_NO_TOKEN), "");
        assert_contains(complaint(others[i], 0), "--no-tls");
        ck_assert_str_eq(complaint(others[i], 1U << ENDPOINT_NO_TLS), "");
        ck_assert_str_eq(complaint(others[i], tls), "");
        assert_contains(complaint(others[i], tls | 1U << ENDPOINT_NO_TOKEN), "only for loopback");
    }
}

TEST(bad_addresses_and_conflicting_flags_are_refused) {
    static const char *const bad[] = {"65536",  "-1",    "80x",       ":80",      "localhost",
                                      "::1:80", "[::1]", "a.test:80", "127.1:80", "http://a:80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_contains(complaint(bad[i], 0), "--http: ");
    assert_contains(complaint(NULL, 1U << ENDPOINT_TOKEN), "add --http");
    assert_contains(complaint("1", 1U << ENDPOINT_TOKEN | 1U << ENDPOINT_NO_TOKEN), "keep one");
    assert_contains(complaint("1", 1U << ENDPOINT_NAME | 1U << ENDPOINT_NO_TOKEN), "loopback");
    assert_contains(complaint("1", 1U << ENDPOINT_TLS_CERT), "give both");
}

static bool lets_in(const char *address, const char *host, const char *origin) {
    AUTO_OPTIONS struct endpoint_options options = {0};
    struct http_head head = {
        .header_count = origin != NULL ? 2 : 1,
        .headers = {{span_of("Host"), span_of(host)}, {span_of("Origin"), span_of(origin)}}};
    add(&options, ENDPOINT_NAME, "mcp.test");
    ck_assert_int_eq(http_address_parse(address, &options.address, NULL), 0);
    return host_is_ours(&options, NULL, &head) && origin_is_ours(&options, &head);
}

TEST(a_host_is_loopback_a_given_name_or_an_address_that_can_be_ours) {
    static const char *const ours[] = {"localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:80",
                                       "MCP.test"};
    static const char *const foreign[] = {"",
                                          "a.test",
                                          "localhost.a.test",
                                          "127.0.0.1.a.test",
                                          "localhost:x",
                                          "a.test@localhost",
                                          "localhost:80@a.test",
                                          "a.mcp.test",
                                          "[::1",
                                          "0x7f.1"};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        ck_assert_msg(lets_in("80", ours[i], NULL), "%s", ours[i]);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        ck_assert_msg(!lets_in("0.0.0.0:80", foreign[i], NULL), "%s", foreign[i]);
    ck_assert(!lets_in("80", "192.0.2.1", NULL));
    ck_assert(!lets_in("80", "0.0.0.0", NULL));
    ck_assert(lets_in("0.0.0.0:80", "192.0.2.1", NULL));
}

TEST(an_origin_is_loopback_a_given_name_or_the_endpoint_itself) {
    static const char *const foreign[] = {"",
                                          "null",
                                          "localhost",
                                          "http://",
                                          "file://localhost",
                                          "http://a.test",
                                          "http://localhost.a.test",
                                          "http://localhost/a",
                                          "http://192.0.2.2"};
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        ck_assert_msg(!lets_in("0.0.0.0:80", "192.0.2.1", foreign[i]), "%s", foreign[i]);
    ck_assert(lets_in("0.0.0.0:80", "192.0.2.1", "http://192.0.2.1"));
    ck_assert(lets_in("80", "127.0.0.1", "http://localhost:80"));
    ck_assert(lets_in("80", "127.0.0.1", "https://mcp.test"));
}

static void save(const char *name, const char *text) {
    AUTO_FREE char *path = text_format("%s/%s", scratch_dir(), name);
    ck_assert_int_eq(file_replace(path, span_of(text), 0600, NULL), 0);
}

static const char *name_of(const struct callers *callers, const char *authorization) {
    const struct endpoint_caller *caller = callers_find(callers, span_of(authorization));
    return caller != NULL ? caller->name : "nobody";
}

TEST(a_token_names_its_caller_and_a_bad_file_costs_only_its_own) {
    AUTO_OPTIONS struct endpoint_options options = {0};
    AUTO(callers_free) struct callers callers = {0};
    struct error err;
    save("one", "\xEF\xBB\xBF " TOKEN "1\r\n\r\n");
    save("two", TOKEN "2");
    save(".hidden", "");
    add(&options, ENDPOINT_TOKEN_DIR, scratch_dir());
    add(&options, ENDPOINT_TOKEN, "three=cmd:echo " TOKEN "=3");
    ck_assert_int_eq(callers_open(&callers, &options, &err), 0);
    ck_assert_str_eq(name_of(&callers, "bearer  " TOKEN "1"), "one");
    ck_assert_str_eq(name_of(&callers, "Bearer " TOKEN "=3"), "three");
    static const char *const wrong[] = {NULL, "", "Bearer ", "Bearer " TOKEN, "Basic " TOKEN "1"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_str_eq(name_of(&callers, wrong[i]), "nobody");

    save("one", TOKEN " 1");
    ck_assert_int_eq(callers_reload(&callers, &err), -1);
    ck_assert_ptr_null(strstr(err.text, TOKEN));
    ck_assert_str_eq(name_of(&callers, "Bearer " TOKEN "1"), "nobody");
    ck_assert_str_eq(name_of(&callers, "Bearer " TOKEN "2"), "two");
    save("one", TOKEN "2");
    ck_assert_int_eq(callers_reload(&callers, &err), -1);
    assert_contains(err.text, "the same token");
    ck_assert_str_eq(name_of(&callers, "Bearer " TOKEN "2"), "nobody");
    save("zed", TOKEN "2");
    ck_assert_int_eq(callers_reload(&callers, &err), -1);
    ck_assert_str_eq(name_of(&callers, "Bearer " TOKEN "2"), "nobody");
}

TEST(a_stored_token_is_kept_for_its_port_and_only_while_it_is_private) {
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf again = {0};
    AUTO_BUF struct buf other = {0};
    struct error err;
    ck_assert_int_eq(setenv("XDG_STATE_HOME", scratch_dir(), 1), 0);
    AUTO_FREE char *path = token_read_stored(1, &first, &err);
    free(token_read_stored(1, &again, &err));
    free(token_read_stored(2, &other, &err));
    ck_assert_uint_gt(first.len, 64);
    ck_assert_str_eq(buf_str(&first), buf_str(&again));
    ck_assert_str_ne(buf_str(&first), buf_str(&other));

    save("mcp-box/http/1.token", "mcpbox1_" TOKEN TOKEN TOKEN TOKEN "\n"); /* version 1 */
    buf_clear(&again);
    free(token_read_stored(1, &again, &err));
    ck_assert_str_eq(buf_str(&again), "mcpbox1_" TOKEN TOKEN TOKEN TOKEN);
    ck_assert_int_eq(chmod(path, 0644), 0);
    ck_assert_ptr_null(token_read_stored(1, &again, &err));
    assert_contains(err.text, "other users");
}
