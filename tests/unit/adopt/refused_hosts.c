#include "adopt/refused_hosts.h"

#include "ask/question.h"
#include "egress/rules.h"
#include "unit/unit.h"

/* `needs` and `offered` are lists, with commas between the items. */
static void assert_noted(const char *host, const char *why, const char *needs,
                         const char *offered) {
    AUTO(adopt_plan_free) struct adopt_plan plan = {0};
    AUTO_STRV struct strv said = {0};
    AUTO_BUF struct buf noted_needs = {0};
    AUTO_BUF struct buf noted_hosts = {0};
    strv_add(&said, "starting");
    strv_addf(&said, "mcp-box: refused a connection to %s: %s", host, why);
    refused_hosts_note(&plan, &said);
    strv_join(&plan.needs, ",", &noted_needs);
    strv_join(&plan.refused, ",", &noted_hosts);
    ck_assert_str_eq(buf_str(&noted_needs), needs);
    ck_assert_str_eq(buf_str(&noted_hosts), offered);
}

static void explain(const char *name, uint16_t port, bool is_private, struct buf *why) {
    struct host_rule rule = rules_suggest(name, port, is_private);
    rules_explain(&(struct spec){.network = NETWORK_ALLOWLIST}, &rule, why);
}

TEST(a_host_that_is_not_listed_is_offered) {
    AUTO_BUF struct buf why = {0};
    explain("a.test", 443, false, &why);
    assert_noted("a.test", buf_str(&why), "--allow-host a.test", "a.test");
    assert_noted("a.test:443", buf_str(&why), "--allow-host a.test", "a.test");
    assert_noted("a.test:5432", buf_str(&why), "--allow-host a.test:5432", "a.test:5432");
}

TEST(a_host_that_nobody_could_be_asked_about_is_offered) {
    AUTO_BUF struct buf why = {0};
    AUTO_SPECSET struct specset specset = {0};
    AUTO(spec_free) struct spec spec = {0};
    ck_assert_int_eq(specset_load(&specset, NULL), 0);
    ck_assert_int_eq(resolve_without_lock(&specset, "npm:a", &(struct overrides){0}, &spec, NULL),
                     0);
    reply_put_refusal(&why, &spec, &(struct question){SUBJECT_HOST, "a.test"}, REPLY_CANNOT_ASK);
    assert_noted("a.test:443", buf_str(&why), "--allow-host a.test", "a.test");
}

TEST(a_host_at_a_private_address_needs_its_own_flag) {
    AUTO_BUF struct buf why = {0};
    explain("db.test", 443, true, &why);
    assert_noted("db.test:443", buf_str(&why), "--allow-private-host db.test:443", "");
}

TEST(a_refusal_that_no_flag_lifts_names_none) {
    assert_noted("a.test:80", "its address is link-local or reserved, which no flag allows", "",
                 "");
    assert_noted("a.test:443", "its TLS hello names b.test; connect to that name, if it is allowed",
                 "", "");
}
