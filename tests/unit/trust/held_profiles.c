/* The locks and approvals here are written as the first release wrote them. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "lock/enforce.h"
#include "os/dirs.h"
#include "os/path.h"
#include "trust/trust.h"
#include "unit/unit.h"

#define SPEC "mcp-box.yaml"
#define CHART "npm:@antv/mcp-server-chart" /* its profile has a host, which needs no approval */
#define STRIPE "npm:@stripe/mcp"           /* its profile has a host and a secret */

static void put(const char *path, const char *text) {
    struct error err;
    ck_assert_msg(file_replace(path, span_of(text), 0600, &err) == 0, "%s", err.text);
}

static char *put_project(const char *from, const char *settings) {
    AUTO_FREE char *home = path_tidy(scratch_dir(), "home");
    ck_assert(chdir(scratch_dir()) == 0 && setenv("HOME", home, 1) == 0);
    ck_assert(setenv("STRIPE_SECRET_KEY", "rk_1", 1) == 0 && setenv("MINE", "1", 1) == 0);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_STATE_HOME");
    char *text = text_format("version: 1\nservers: {s: {from: '%s', %s}}\n", from, settings);
    put(SPEC, text);
    return text;
}

static void put_lock(const char *from, const char *more_members, const char *more_permissions) {
    AUTO_FREE char *text =
        text_format("{\"version\":1,\"servers\":{\"s\":{\"from\":\"%s\",%s\"pin\":{},\"tools\":{},"
                    "\"permissions\":[%s\"limit cpus 2\",\"limit memory 1g\",\"limit pids 512\","
                    "\"offers prompts\",\"offers resources\"]}}}",
                    from, more_members, more_permissions);
    put("mcp-box.lock", text);
}

static void put_first_releases_approval(const char *spec_text) {
    struct error err;
    AUTO_FREE char *spec_path = specset_project_path(SPEC, &err);
    AUTO_FREE char *name = text_format("trust/%s.json", sha256_of(span_of(spec_path)).hex);
    AUTO_FREE char *path = dirs_prepare(DIR_STATE, name, &err);
    AUTO_FREE char *text =
        text_format("{\"version\":1,\"path\":\"%s\",\"sha256\":\"%s\",\"grants\":"
                    "[{\"who\":\"s\",\"kind\":\"variable\",\"what\":\"MINE\"}]}",
                    spec_path, sha256_of(span_of(spec_text)).hex);
    put(path, text);
}

static void approve(void) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    ck_assert_int_eq(specset_load_unchecked(&specset, SPEC, NULL), 0);
    ck_assert_int_eq(trust_hold_profiles(&specset, NULL), 0);
    ck_assert_int_eq(project_grants_find(&specset, &grants, NULL), 0);
    ck_assert_int_eq(trust_approve(&specset, &grants, NULL), 0);
}

/* `expected` is a part of "hosts N, secrets N, brokered N", or of the error. */
static void assert_run(const char *expected) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_SPEC struct spec spec = {0};
    struct error err;
    if (trust_load_specset(&specset, SPEC, &err) == 0 &&
        lock_resolve(&specset, "s", &(struct overrides){0}, &spec, &err) == 0)
        error_format(&err, "hosts %zu, secrets %zu, brokered %zu", spec.hosts.len, spec.secrets.len,
                     spec.key_places.len);
    assert_contains(err.text, expected);
}

TEST(a_lock_holds_back_a_profile_that_it_does_not_name) {
    free(put_project(CHART, ""));
    assert_run("hosts 1");
    put_lock(CHART, "", "");
    assert_run("hosts 0");
    put_lock(CHART, "\"profile\":\"antv-chart\",", "\"reaches antv-studio.alipay.com\",");
    assert_run("hosts 1");
    put_lock(CHART, "\"profile\":\"antv-chart\",", "");
    assert_run("more than the lock permits");
}

TEST(a_lock_with_a_real_key_holds_back_the_profiles_broker) {
    free(put_project("slack", ""));
    approve();
    assert_run("brokered 1");
    put_lock("slack", "",
             "\"gets the secret SLACK_BOT_TOKEN from env:SLACK_BOT_TOKEN\",\"reaches slack.com\",");
    approve();
    assert_run("secrets 1, brokered 0");
}

TEST(naming_the_profile_asks_for_a_new_lock) {
    free(put_project("antv-chart", ""));
    put_lock(CHART, "", "");
    assert_run("it is now from antv-chart");
}

TEST(an_approval_holds_back_a_profile_that_it_does_not_name) {
    static const char *const packages[] = {CHART, STRIPE};
    for (size_t i = 0; i < COUNT_OF(packages); i++) {
        AUTO_FREE char *text = put_project(packages[i], "env: [MINE]");
        put_first_releases_approval(text);
        assert_run("hosts 0, secrets 0");
        approve(); /* as `lock` renews it */
        assert_run("hosts 0, secrets 0");
    }
    free(put_project(STRIPE, "env: [MINE], lazy: false"));
    assert_run("has changed since you approved it");
    approve();
    assert_run("hosts 1, secrets 1");
}

TEST(a_spec_that_needed_no_approval_runs_without_a_profile_that_does) {
    free(put_project(STRIPE, ""));
    assert_run("hosts 0, secrets 0");
    approve();
    assert_run("hosts 1, secrets 1");
    free(put_project("stripe", ""));
    assert_run("review it with `mcp-box trust");
}
