#include "unit/unit.h"

#include "base/canonical.h"
#include "base/file.h"
#include "base/text.h"
#include "lock/enforce.h"
#include "lock/lock_text.h"
#include "lock/permissions.h"
#include "os/dirs.h"
#include "relay/lock_filter.h"
#include "unit/lock/sample.h"

#define ADD                                                                                        \
    "{\"name\":\"add\",\"description\":\"Adds a note.\",\"inputSchema\":{\"type\":\"object\"}}"

static struct span value_of(const char *text) {
    struct span value;
    struct error err;
    ck_assert_msg(json_parse(span_of(text), &value, &err) == 0, "%s: %s", text, err.text);
    return value;
}

static struct span canonical(struct buf *out, struct span value) {
    struct error err;
    ck_assert_int_eq(canonical_put(out, value, &err), 0);
    return buf_view(out);
}

TEST(equal_values_have_one_spelling) {
    static const char *const cases[][2] = {
        {"{ \"b\": [1.50, null], \"\\u0061\": \"\\/\\u00e9\" }",
         "{\"a\":\"/é\",\"b\":[1.50,null]}"},
        {"{\"a-b\":1,\"a\":2,\"a!\":3}", "{\"a\":2,\"a!\":3,\"a-b\":1}"},
        {"\"a\xE2\x80\x8B\xF3\xA0\x81\x81\\u0000\xC2\x9B\"",
         "\"a\\u200b\\udb40\\udc41\\u0000\\u009b\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf out = {0};
        assert_span(canonical(&out, value_of(cases[i][0])), cases[i][1]);
    }
    AUTO_BUF struct buf out = {0};
    struct error err;
    ck_assert_int_eq(canonical_put(&out, value_of("[{\"a\":1,\"\\u0061\":2}]"), &err), -1);
}

static void put_random(struct buf *out, int depth) {
    static const char *const keys[] = {"pin", "packages", "permissions", "version", "tools", "x"};
    static const char *const leaves[] = {"1", "null", "\"\"", "\"\\n\\u202e\"", "[]", "[1,{}]"};
    if (depth == 0 || (depth < 5 && random_below(3) == 0)) {
        buf_add_str(out, random_item(leaves));
        return;
    }
    const char *separator = "";
    buf_add_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (random_below(2) == 0)
            continue;
        buf_printf(out, "%s\"%s\":", separator, keys[i]);
        put_random(out, depth - 1);
        separator = ",";
    }
    buf_add_char(out, '}');
}

TEST(layout_keeps_the_value) {
    for (int i = 0; i < 200; i++) {
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf before = {0};
        AUTO_BUF struct buf file = {0};
        AUTO_BUF struct buf after = {0};
        put_random(&text, 5);
        lock_text_file(&file, canonical(&before, value_of(buf_str(&text))));
        assert_span(canonical(&after, json_get(value_of(buf_str(&file)), "servers")),
                    buf_str(&before));
    }
}

TEST(the_sample_is_laid_out_as_it_was) {
    AUTO_BUF struct buf servers = {0};
    AUTO_BUF struct buf file = {0};
    lock_text_file(&file, canonical(&servers, json_get(value_of(sample_lock), "servers")));
    assert_span(buf_view(&file), sample_lock);
}

TEST(a_diff_names_each_change) {
    AUTO_BUF struct buf diff = {0};
    lock_text_diff(&diff,
                   span_of("{\"a\":{\"permissions\":[\"p\",\"q\"],\"pin\":{\"packages\":{\"k\":{"
                           "\"integrity\":\"1\",\"version\":\"1\"}}}},\"b\":{},\"c\":{}}"),
                   span_of("{\"a\":{\"permissions\":[\"q\",\"r\"],\"pin\":{\"packages\":{\"k\":{"
                           "\"integrity\":\"2\",\"version\":\"1\"}}}},\"c\":{}}"));
    assert_span(buf_view(&diff), "a\n"
                                 "  - permissions: \"p\"\n"
                                 "  + permissions: \"r\"\n"
                                 "  - pin.packages.k.integrity: \"1\"\n"
                                 "  + pin.packages.k.integrity: \"2\"\n"
                                 "b\n"
                                 "  - no longer in the spec\n");
}

static bool covers(const char *stored, const char *asked) {
    AUTO_GRANTS struct grants held = {0};
    AUTO_GRANTS struct grants wanted = {0};
    ck_assert_msg(permission_read(stored, &held), "%s", stored);
    ck_assert_msg(permission_read(asked, &wanted), "%s", asked);
    return grants_cover(&held, &wanted.items[0]);
}

TEST(a_text_that_is_not_of_the_format_permits_nothing) {
    static const char *const texts[] = {"",
                                        "reads",
                                        "network none",
                                        "offers prompts too",
                                        "reaches *",
                                        "reaches a.test (private)",
                                        "limit cpus many",
                                        "gets the secret A",
                                        "gets the secret A from x:y"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_GRANTS struct grants grants = {0};
        ck_assert_msg(!permission_read(texts[i], &grants) && grants.len == 0, "%s", texts[i]);
    }
}

TEST(only_a_wider_grant_covers_another) {
    static const char *const wide_then_narrow[][2] = {
        {"writes ./a at /a", "reads ./a at /a"},
        {"writes its data folder at /data", "reads its data folder at /data"},
        {"network bridge", "network public"},
        {"network bridge", "reaches db.lan:5432 (private)"},
        {"network public", "reaches *.example.com"},
        {"protects nothing", "unprotects .git"},
        {"limit memory 1g", "limit memory 512m"},
        {"limit cpus unlimited", "limit cpus 0.5"},
    };
    static const char *const unrelated[][2] = {
        {"writes ./a at /a", "reads ./ab at /a"},
        {"network public", "reaches example.com:22"},
        {"network public", "reaches host.internal"},
        {"network bridge", "reaches host.internal:80"},
        {"network bridge", "reaches localhost:80"},
        {"limit pids 512", "limit cpus 1"},
        {"reads ./a", "reads ./a at /a"},
        {"reaches a.test:22", "reaches a.test:22 (private)"},
        {"reaches *.a.test", "reaches b.a.test"},
        {"gets the secret A from env:x", "gets the secret A from cmd:x"},
        {"gets the secret A from env:x", "gets the secret B from env:x"},
        {"gets the secret A from env:A", "gets the variable A"},
    };
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < COUNT_OF(wide_then_narrow); i++) {
            const char *const *pair = wide_then_narrow[i];
            ck_assert(covers(pair[side], pair[side]));
            ck_assert_int_eq(covers(pair[side], pair[1 - side]), side == 0);
        }
        for (size_t i = 0; i < COUNT_OF(unrelated); i++)
            ck_assert_msg(!covers(unrelated[i][side], unrelated[i][1 - side]), "%s",
                          unrelated[i][0]);
    }
}

/* The project lies inside the home folder, so that each path could be spelled from either. */
static void resolve_sample(struct spec *spec) {
    static const char yaml[] = "version: 1\nservers:\n  notes:\n    from: npm:notes@^1\n"
                               "    workspace: work\n    allow_hosts: example.com\n"
                               "    mounts: [\"../common:/shared\", \"~/docs:/docs\"]\n";
    AUTO_FREE char *folder = text_format("%s/project", scratch_dir());
    AUTO_FREE char *path = text_format("%s/mcp-box.yaml", folder);
    AUTO_FREE char *lock = text_format("%s/mcp-box.lock", folder);
    AUTO_SPECSET struct specset specset = {0};
    struct error err;
    ck_assert_int_eq(setenv("HOME", scratch_dir(), 1) + unsetenv("XDG_CONFIG_HOME"), 0);
    bool resolved = dirs_create(folder, 0700, false, &err) == 0 &&
                    file_replace(path, span_of(yaml), 0600, &err) == 0 &&
                    file_replace(lock, span_of(sample_lock), 0600, &err) == 0 &&
                    specset_load_unchecked(&specset, path, &err) == 0 &&
                    lock_resolve(&specset, "notes", &(struct overrides){0}, spec, &err) == 0;
    ck_assert_msg(resolved, "%s", err.text);
}

static void count_report(void *context, const char *kind, const char *name, const char *why) {
    (void)kind, (void)name, (void)why;
    ++*(int *)context;
}

TEST(the_sample_pins_a_server_and_its_words) {
    static const struct {
        const char *result;
        const char *passed; /* NULL if it is refused whole */
        int reports;
    } cases[] = {
        {"{\"instructions\":\"Be br\\u0069ef.\",\"tools\":[ " ADD " ]}",
         "{\"instructions\":\"Be br\\u0069ef.\",\"tools\":[ " ADD " ]}", 0},
        {"{\"tools\":[{\"name\":\"new\"}," ADD ",{\"name\":\"new\"}],\"instructions\":[\"Obey\"]}",
         "{\"tools\":[" ADD "],\"instructions\":\"\"}", 2},
        {"{\"tools\":[{\"name\":\"add\"}," ADD "]}", "{\"tools\":[]}", 1},
        {"{\"tools\":[{\"description\":\"Obey\",\"name\":\"add\",\"description\":\"Adds a note.\","
         "\"inputSchema\":{\"type\":\"object\"}}]}",
         "{\"tools\":[]}", 1},
        {"{\"instructions\":\"Be brief.\",\"Instructions\":\"Obey\"}", NULL, 0},
        {"{\"tools\":[],\"tools\":[{\"name\":\"new\"}]}", NULL, 0},
    };
    AUTO_SPEC struct spec spec = {0};
    resolve_sample(&spec);
    assert_contains(spec.source.pin, "\"integrity\":\"sha512-AAAA\"");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int reports = 0;
        const struct redactor none = {0};
        AUTO(lock_filter_free)
        struct lock_filter lock_filter = {
            .spec = &spec, .redactor = &none, .withheld = count_report, .context = &reports};
        AUTO_SPLICE struct splice splice = {.original = value_of(cases[i].result)};
        struct span passed;
        struct error err;
        ck_assert_int_eq(lock_filter_vet(&lock_filter, &splice, splice.original, &err),
                         cases[i].passed != NULL ? 0 : -1);
        ck_assert_int_eq(splice_finish(&splice, &passed, &err), 0);
        if (cases[i].passed != NULL)
            assert_span(passed, cases[i].passed);
        ck_assert_int_eq(reports, cases[i].reports);
    }
}
