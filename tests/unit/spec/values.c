#include "spec/values.h"

#include <sys/stat.h>

#include "base/text.h"
#include "spec/hosts.h"
#include "spec/mount.h"
#include "unit/unit.h"

static struct error err;

TEST(sizes_read_as_people_write_them) {
    static const char *const same[] = {"512m",  "512M", "512 MB", "512MiB",
                                       "512Mi", ".5g",  "0.5G",   "536870912"};
    static const char *const bad[] = {"",  "512",   "-1g",       "1,5g", "1e9",
                                      "m", "512mm", "99999999t", "0",    "1.2345g"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(same); i++)
        ck_assert_msg(value_memory(same[i], &bytes, &err) == 0 && bytes == 512 * MIB, "%s",
                      same[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(value_memory(bad[i], &bytes, &err) < 0, "accepted %s", bad[i]);
}

TEST(a_printed_size_reads_back) {
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf text = {0};
        uint64_t written = (uint64_t)(1 + random_below(1000)) << (24 + random_below(10));
        uint64_t read = 0;
        value_put_memory(&text, written);
        ck_assert(value_memory(text.data, &read, &err) == 0 && read == written);
    }
}

TEST(zero_never_means_no_limit) {
    uint64_t limit;
    ck_assert(value_millicpus("0", &limit, &err) < 0 && value_pids("0", &limit, &err) < 0);
    ck_assert(value_millicpus("1.25", &limit, &err) == 0 && limit == 1250);
    ck_assert(value_pids("unlimited", &limit, &err) == 0 && limit == 0);
}

TEST(a_mount_may_have_colons_in_its_source) {
    static const char *const cases[][3] = {{"a:b", "/a:b", NULL},
                                           {"a:b:rw", "/a:b", NULL},
                                           {"a:b:/x:ro", "/a:b", "/x"},
                                           {"a:b:/x:y", "/a:b", "/x:y"},
                                           {"./new:/x/../y/", "/new", "/y"}};
    AUTO_FREE char *odd = text_format("%s/a:b", scratch_dir());
    ck_assert_int_eq(mkdir(odd, 0700), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(mount_free) struct mount mount = {0};
        ck_assert_msg(mount_parse(cases[i][0], scratch_dir(), &mount, &err) == 0, "%s", err.text);
        ck_assert_str_eq(mount.source + strlen(scratch_dir()), cases[i][1]);
        ck_assert_str_eq(mount.target, cases[i][2] != NULL ? cases[i][2] : mount.source);
        ck_assert(mount.writable == text_ends(cases[i][0], ":rw"));
    }
}

TEST(a_mount_cannot_cover_the_sandbox) {
    static const char *const bad[] = {
        "", ":/x", "/usr:x", "/usr:RW", "/usr:/", "/usr:/x/../.mcp-box/a", "/usr:/tmp"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        AUTO(mount_free) struct mount mount = {0};
        ck_assert_msg(mount_parse(bad[i], "/", &mount, &err) < 0, "accepted %s", bad[i]);
    }
}

TEST(a_wrong_host_entry_shows_the_right_form) {
    static const char *const cases[][2] = {
        {"https://user:pw@a.test:8443/v1?x", "write a.test:8443"},
        {"a.test/path", "write a.test"},
        {"192.0.2.1:80", "only by name"},
        {"[2001:db8::1]", "only by name"},
        {"2130706433", "only by name"},
        {"0x7f.0x1", "not a host's name"},
        {"localhost", "write localhost:PORT"},
        {"::1", "write localhost:PORT"},
        {"app.localhost:3000", "write localhost:3000"},
        {"*.localhost:3000", "write localhost:3000"},
        {"0.0.0.0:3000", "localhost:PORT for this machine"},
        {"*", "--network public"},
        {"", "is empty"},
        {"a.*.test", "not a host's name"},
        {"a.test,b.test", "one to a flag"},
        {"a.test:0", "not a port"},
        {"a..test", "not a host's name"},
        {"b\xC3\xBC.test", "xn--"}};
    struct host_rule rule;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(host_rule_parse(cases[i][0], false, &rule, &err) < 0, "accepted %s",
                      cases[i][0]);
        assert_contains(err.text, cases[i][1]);
    }
    ck_assert(host_rule_parse("*.a.test:1", true, &rule, &err) < 0 &&
              host_rule_parse("a.test", true, &rule, &err) < 0);
}

TEST(an_accepted_host_entry_reads_back_the_same) {
    static const char *const parts[] = {"a", "B", ".", ".", "*.", ":", "80", "-", "_", "0x", " "};
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        AUTO_BUF struct buf text = {0};
        struct host_rule rule;
        struct host_rule again;
        for (size_t left = 1 + random_below(6); left > 0; left--)
            buf_add_str(&text, random_item(parts));
        if (host_rule_parse(text.data, false, &rule, &err) < 0)
            continue;
        buf_clear(&text);
        host_rule_put(&text, &rule);
        if (host_rule_parse(text.data, false, &again, &err) < 0 ||
            strcmp(rule.name, again.name) != 0 || rule.port != again.port ||
            rule.subdomains != again.subdomains || strpbrk(rule.name, "B *:"))
            ck_abort_msg("%s", text.data);
        accepted++;
    }
    ck_assert_int_gt(accepted, 1000);
}
