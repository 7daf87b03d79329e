#include "base/file.h"
#include "base/text.h"
#include "lock/permissions.h"
#include "spec/grant_list.h"
#include "spec/resolve.h"
#include "trust/project_grants.h"
#include "unit/unit.h"

#define BROKERED "secrets: K, broker: K=a.test"

/* Appends what a lock would permit the server, and what `trust` would ask; or else the error. */
static bool resolve(const char *settings, struct strv *permissions, struct buf *text) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_SPEC struct spec spec = {0};
    AUTO_PROJECT_GRANTS struct project_grants asked = {0};
    AUTO_FREE char *path = text_format("%s/mcp-box.yaml", scratch_dir());
    AUTO_FREE char *file =
        text_format("version: 1\nservers: {s: {<<: {from: 'npm:a'}, %s}}", settings);
    struct error err;
    ck_assert_int_eq(setenv("XDG_CONFIG_HOME", scratch_dir(), 1), 0);
    ck_assert_int_eq(file_replace(path, span_of(file), 0600, NULL), 0);
    if (specset_load_unchecked(&specset, path, &err) < 0 ||
        resolve_without_lock(&specset, "s", &(struct overrides){0}, &spec, &err) < 0) {
        buf_add_str(text, err.text);
        return false;
    }
    const struct entry *own = specset_find(&specset, ENTRY_SERVER, "s", false);
    ck_assert_int_eq(permissions_write(&specset, own, &spec, permissions, NULL), 0);
    ck_assert_int_eq(project_grants_find(&specset, &asked, NULL), 0);
    strv_join(permissions, ";", text);
    for (size_t i = 0; i < asked.len; i++)
        buf_printf(text, ";trust %s", asked.items[i].what);
    return true;
}

static void assert_resolves(const char *settings, bool succeeds, const char *part) {
    AUTO_STRV struct strv permissions = {0};
    AUTO_BUF struct buf text = {0};
    ck_assert_msg(resolve(settings, &permissions, &text) == succeeds, "%s", buf_str(&text));
    assert_contains(buf_str(&text), part);
    ck_assert(!span_contains(buf_view(&text), "sk-typed"));
}

static void read_grants(const char *settings, struct grants *grants) {
    AUTO_STRV struct strv permissions = {0};
    AUTO_BUF struct buf text = {0};
    ck_assert_msg(resolve(settings, &permissions, &text), "%s", buf_str(&text));
    for (size_t i = 0; i < permissions.len; i++)
        ck_assert(permission_read(permissions.items[i], grants));
}

static bool lock_permits(const char *locked, const char *run) {
    AUTO_GRANTS struct grants held = {0};
    AUTO_GRANTS struct grants wanted = {0};
    read_grants(locked, &held);
    read_grants(run, &wanted);
    for (size_t i = 0; i < wanted.len; i++)
        if (!grants_cover(&held, &wanted.items[i]))
            return false;
    for (size_t i = 0; i < held.len; i++)
        if (grants_escape_rules(&wanted, &held.items[i]))
            return false;
    return true;
}

TEST(places_and_rules_are_stored_in_one_spelling_and_imply_their_hosts) {
    assert_resolves("secrets: K, broker: {K: 'A.Test.:8443, query=key'}", true,
                    "gets a placeholder for the secret K from env:K;has its key sent as "
                    "K=a.test:8443,query=key;");
    assert_resolves(BROKERED, true, "reaches a.test;trust K;trust K=a.test,header=Authorization");
    assert_resolves(BROKERED ", network: public", true, "network public");
    assert_resolves(BROKERED ", no_broker: true", true, "gets the secret K");
    assert_resolves("secrets: K, broker: false", true, "gets the secret K");
    assert_resolves("allow_requests: 'get  A.test/v1/*'", true,
                    "sends only listed requests to a.test;trust GET a.test/v1/*");
}

TEST(a_profile_brokers_its_key_unless_the_server_is_pointed_elsewhere) {
    static const char *const cases[][2] = {
        {"", "a placeholder"},
        {"offline: true", "a placeholder"},
        {"allow_hosts: b.test, env: {URL: 'https://gitlab.com/api', A: 'https://c.test', B: test}",
         "a placeholder"},
        {"allow_hosts: git.b.test, env: {URL: 'https://git.b.test/api'}", "the secret"},
        {"allow_hosts: api.b.test, args: --site=b.test", "the secret"},
        {"allow_hosts: 'localhost:81', env: {URL: 'http://127.0.0.1:81'}", "the secret"},
        {"network: public, env: {URL: 'https://b.test'}", "the secret"},
        {"network: bridge", "the secret"},
        {"broker: []", "the secret"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *settings = text_format("from: gitlab, %s", cases[i][0]);
        AUTO_FREE char *gets = text_format("gets %s", cases[i][1]);
        assert_resolves(settings, true, gets);
    }
}

/* An approval from before the profile brokered its key has to hold. */
TEST(a_profiles_place_needs_no_approval_of_its_own) {
    AUTO_STRV struct strv permissions = {0};
    AUTO_BUF struct buf text = {0};
    ck_assert(resolve("from: slack", &permissions, &text));
    assert_span(span_of(strstr(buf_str(&text), ";trust")), ";trust SLACK_BOT_TOKEN");
}

/* CVE-2026-136998: a changed definition sent an approved secret somewhere else. */
TEST(a_lock_holds_where_a_key_goes_and_that_the_box_lacks_it) {
    const char *locked = BROKERED ", allow_hosts: b.test";
    ck_assert(lock_permits(locked, BROKERED));
    ck_assert(!lock_permits(locked, "secrets: K, broker: K=b.test"));
    ck_assert(!lock_permits(locked, "secrets: K, broker: 'K=a.test,header=X-Echo'"));
    ck_assert(!lock_permits(locked, "secrets: K, allow_hosts: a.test"));
}

TEST(a_lock_holds_request_rules) {
    const char *locked = "allow_requests: ['GET a.test/*', 'PUT a.test/x'], allow_hosts: a.test";
    ck_assert(lock_permits(locked, "allow_requests: 'GET a.test/*'"));
    ck_assert(!lock_permits(locked, "allow_requests: 'PUT a.test/*'"));
    ck_assert(!lock_permits(locked, "allow_hosts: a.test"));
}

TEST(a_lock_holds_rules_for_a_host_that_a_wider_grant_reaches) {
    static const char *const wider[] = {"network: public", "allow_hosts: '*.a.test'",
                                        "allow_hosts: '*.a.test:80'"};
    for (size_t i = 0; i < COUNT_OF(wider); i++) {
        AUTO_FREE char *locked = text_format("%s, allow_requests: 'GET api.a.test/*'", wider[i]);
        ck_assert(lock_permits(locked, locked));
        ck_assert(lock_permits(locked, "network: none"));
        ck_assert(!lock_permits(locked, wider[i]));
    }
    ck_assert(
        lock_permits("network: public, allow_requests: 'GET a.test:81/*'", "network: public"));
}

TEST(a_bad_setting_is_refused_with_its_fix) {
    static const char *const cases[][2] = {
        {"broker: K=a.test", "add --secret K"},
        {"broker: K", "write NAME=HOST"},
        {"broker: sk-typed", "write NAME=HOST"},
        {"broker: 'K=sk-typed/key'", "write NAME=HOST"},
        {"broker: 'K=https://a.test/v1'", "write a.test"},
        {"broker: 'K=a.test:0'", "not a port"},
        {"broker: 'K=a.test,'", "only header=NAME or query=NAME"},
        {"broker: 'K=a.test,b.test'", "only header=NAME or query=NAME"},
        {"broker: 'K=a.test,header=A,query=b'", "one place"},
        {"broker: 'K=a.test,header=A B'", "no name of a header"},
        {"broker: 'K=a.test,header=host'", "cannot carry a key"},
        {BROKERED ", network: bridge", "bridge"},
        {BROKERED ", network: none", "asks for more than"},
        {"allow_requests: 'GET a.test/*', network: bridge", "bridge"},
        {"allow_requests: a.test/x", "lacks a method"},
        {"allow_requests: GET a.test", "end it in /*"},
        {"allow_requests: 'GET https://a.test/'", "no http://"},
        {"allow_requests: 'GET,PUT a.test/'", "not one method"},
        {"allow_requests: 'GET a.test/x?y=1'", "not the query"},
        {"allow_requests: 'GET a.test/[ab]'", "only * and **"},
        {"allow_requests: 'GET a.test/a/../b'", "would match nothing"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_resolves(cases[i][0], false, cases[i][1]);
}
