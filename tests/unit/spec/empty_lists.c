#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "unit/typed.h"
#include "unit/unit.h"

#define GENEROUS                                                                                   \
    "{workspace: /w, mounts: /m, unprotect: .git, allow_hosts: a.test, env: [HOME, FIXED=1], "     \
    "allow_private_hosts: 'nas.test:1', secrets: A, tools: {allow: x, deny: y}}"

/* The server s of the user's spec, which has the policy `generous`, as "mounts 2, ...". */
static void assert_grants(const char *settings, const char *flags, const char *expected) {
    struct error err;
    ck_assert(setenv("HOME", scratch_dir(), 1) == 0 && unsetenv("XDG_CONFIG_HOME") == 0);
    AUTO_FREE char *path = dirs_prepare(DIR_CONFIG, "servers.yaml", &err);
    AUTO_FREE char *text =
        text_format("version: 1\npolicies: {generous: " GENEROUS "}\nservers: {s: {%s}}", settings);
    ck_assert_int_eq(file_replace(path, span_of(text), 0600, &err), 0);
    AUTO_FREE char *line = text_format("s%s", flags);
    AUTO_SPEC struct spec spec = spec_of(line);
    AUTO_FREE char *got =
        text_format("mounts %zu, unprotect %zu, %s %zu, env %zu, secrets %zu, allow %zu, deny %zu",
                    spec.mounts.len, spec.unprotect.len, network_name(spec.network), spec.hosts.len,
                    spec.env.len, spec.secrets.len, spec.tools.allow.len, spec.tools.deny.len);
    assert_contains(got, expected);
}

TEST(an_empty_list_takes_back_a_profiles_grants) {
    assert_grants("from: github", "", "allowlist 2, env 0, secrets 1");
    assert_grants("from: github, allow_hosts: []", "", "allowlist 0, env 0, secrets 1");
    assert_grants("from: github, allow_hosts: ", "", "allowlist 0");
    assert_grants("from: github, allow_hosts: []", " --allow-host a.test", "allowlist 1");
    assert_grants("from: github, allow_hosts: [a.test]", "", "allowlist 3");
    assert_grants("from: github, secrets: []", "", "secrets 0");
    assert_grants("from: github, secrets: {}", "", "secrets 0");
    assert_grants("from: memory, env: {}", "", "env 1");
}

TEST(and_a_policys_under_the_same_key_but_no_limit) {
    static const char *const cases[][2] = {
        {"", "mounts 2, unprotect 1, allowlist 2, env 2, secrets 1, allow 1, deny 1"},
        {"mounts: []", "mounts 1, unprotect 1"},
        {"unprotect: []", "mounts 2, unprotect 0"},
        {"allow_hosts: []", "allowlist 1"},
        {"allow_private_hosts: 'b.test:1', allow_hosts: []", "allowlist 2"},
        {"allow_hosts: [], allow_private_hosts: []", "allowlist 0"},
        {"env: []", "env 1, secrets 1"},
        {"tools: {allow: []}", "allow 0, deny 1"},
        {"tools: {deny: []}", "allow 1, deny 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *settings = text_format("from: shell, policy: generous, %s", cases[i][0]);
        assert_grants(settings, "", cases[i][1]);
    }
}
