#include "base/file.h"
#include "base/text.h"
#include "image/nix_host.h"
#include "image/nix_log.h"
#include "unit/unit.h"

static struct nix_log log_of(const char *text) {
    struct nix_log log = {0};
    struct span rest = span_of(text);
    for (struct span line; text_split(&rest, '\n', &line);)
        nix_log_take(&log, line);
    return log;
}

TEST(the_cause_is_the_first_error_with_its_reason) {
    static const char *const cases[][2] = {
        {"warning: slow\nerror: first\nerror: second\n  Reason: of the second", "first"},
        {"error:\n   … while evaluating\n\n   error: undefined variable", "undefined variable"},
        {"error: Cannot build 'a.drv'.\n  Reason: platform mismatch\n  Required system: 'x'\n"
         "  Current system: 'y'\n  Reason: from the build's own output",
         "Cannot build 'a.drv'. Reason: platform mismatch; Required system: 'x'"},
        {"Reason: of nothing", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_NIX_LOG struct nix_log log = log_of(cases[i][0]);
        ck_assert_str_eq(buf_str(&log.cause), cases[i][1]);
        ck_assert(!log.saw_hash_mismatch);
    }
    AUTO_NIX_LOG struct nix_log log = log_of("error: first\nerror: hash mismatch in 'a.drv'");
    ck_assert(log.saw_hash_mismatch);
}

TEST(builds_and_downloads_are_counted_against_the_plan) {
    AUTO_NIX_LOG struct nix_log log =
        log_of("copying path '/s/early' from 'cache'...\n"
               "this derivation will be built:\n  /s/a.drv\n"
               "these 12 paths will be fetched (3.00 MiB download, 9.00 MiB unpacked):\n  /s/b\n"
               "copying path '/s/b' from 'cache'...\nbuilding '/s/a.drv'...\n");
    ck_assert_uint_eq(log.steps_planned, 13);
    ck_assert_uint_eq(log.steps_begun, 2);
    ck_assert_uint_eq(log.paths.len, 0);
}

TEST(answers_are_told_from_messages) {
    AUTO_NIX_LOG struct nix_log log =
        log_of("warning: /s/no\n/s/a\n[1]\n{\"a\":2}\n[3/4] no\n/s/b");
    ck_assert_str_eq(buf_str(&log.json), "{\"a\":2}");
    ck_assert_uint_eq(log.paths.len, 2);
    ck_assert_str_eq(log.paths.items[1], "/s/b");
    for (size_t i = 0; i < NIX_LOG_MAX_PATHS; i++)
        nix_log_take(&log, span_of("/s/more"));
    ck_assert(log.has_too_many_paths);
}

TEST(later_lines_never_change_how_the_cause_begins) {
    static const char *const lines[] = {"error: other",
                                        "error:",
                                        "Reason: more",
                                        "Required system: x",
                                        "building 'a'",
                                        "/s/a",
                                        "{}",
                                        "these 2 paths will be fetched",
                                        "",
                                        "these will be built"};
    for (int trial = 0; trial < 200; trial++) {
        AUTO_NIX_LOG struct nix_log log = log_of("error: first");
        for (size_t left = random_below(50); left > 0; left--)
            nix_log_take(&log, span_of(random_item(lines)));
        ck_assert(span_starts(buf_view(&log.cause), "first"));
        ck_assert(!span_contains(buf_view(&log.cause), "other"));
        ck_assert_uint_le(log.steps_begun, log.steps_planned);
    }
}

/* For an arm64 engine, on a Mac with this one setting. */
static enum nix_ability reach_with(const char *name, const char *value) {
    AUTO_FREE char *text = text_format(
        "{\"system\":{\"value\":\"aarch64-darwin\"},\"%s\":{\"value\":%s}}", name, value);
    AUTO_JTREE cJSON *settings = cJSON_Parse(text);
    ck_assert_ptr_nonnull(settings);
    return nix_host_ability_in(settings, "aarch64-linux");
}

TEST(a_builder_counts_only_if_it_names_the_system) {
    static const struct {
        const char *name, *value;
        enum nix_ability reach;
    } cases[] = {
        {"builders", "\"\"", NIX_NO_BUILDER},
        {"builders", "\"@/no/such/machines\"", NIX_NO_BUILDER},
        {"builders", "\"ssh://a x86_64-linux\"", NIX_NO_BUILDER},
        {"builders", "\"# old; ssh://a aarch64-linux\"", NIX_NO_BUILDER},
        {"builders", "\"ssh://a; ssh://b x86_64-linux,aarch64-linux key 4\"", NIX_BUILDER},
        {"extra-platforms", "[\"x86_64-darwin\"]", NIX_NO_BUILDER},
        {"extra-platforms", "[\"aarch64-linux\"]", NIX_BUILDER},
        {"external-builders", "[{\"systems\":[\"x86_64-linux\"]}]", NIX_NO_BUILDER},
        {"external-builders", "[{\"systems\":[\"aarch64-linux\"]}]", NIX_BUILDER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(reach_with(cases[i].name, cases[i].value) == cases[i].reach, "%s = %s",
                      cases[i].name, cases[i].value);
    ck_assert_int_eq(nix_host_ability_in(NULL, "riscv64-linux"), NIX_BUILDER);
}

TEST(builders_are_read_from_files_even_one_that_names_itself) {
    AUTO_FREE char *path = text_format("%s/machines", scratch_dir());
    AUTO_FREE char *value = text_format("\"@%s\"", path);
    AUTO_FREE char *looping = text_format("@%s\n", path);
    struct error err;
    ck_assert_int_eq(file_replace(path, span_of("\n#\nvm aarch64-linux\r\n"), 0600, &err), 0);
    ck_assert_int_eq(reach_with("builders", value), NIX_BUILDER);
    ck_assert_int_eq(file_replace(path, span_of(looping), 0600, &err), 0);
    ck_assert_int_eq(reach_with("builders", value), NIX_NO_BUILDER);
}
