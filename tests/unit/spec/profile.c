#include "spec/profile.h"

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "spec/grant_list.h"
#include "spec/resolve.h"
#include "unit/typed.h"
#include "unit/unit.h"

static void put_users_servers(const char *entries) {
    struct error err;
    ck_assert(setenv("HOME", scratch_dir(), 1) == 0 && unsetenv("XDG_CONFIG_HOME") == 0);
    AUTO_FREE char *path = dirs_prepare(DIR_CONFIG, "servers.yaml", &err);
    AUTO_FREE char *text = text_format("version: 1\nservers: {%s}", entries);
    ck_assert_int_eq(file_replace(path, span_of(text), 0600, &err), 0);
}

/* Calls `check` with each profile and the spec that its name gives. */
static size_t each_profile(void (*check)(const struct specset *, const struct entry *,
                                         const struct spec *)) {
    AUTO_SPECSET struct specset specset = {0};
    struct error err;
    size_t count = 0;
    put_users_servers("");
    ck_assert_msg(specset_load(&specset, &err) == 0, "%s", err.text);
    for (const struct entry *entry = specset.items; entry < specset.items + specset.len; entry++) {
        AUTO_SPEC struct spec spec = {0};
        if (entry->kind != ENTRY_SERVER || !entry->is_builtin)
            continue;
        ck_assert_msg(resolve_without_lock(&specset, entry->name,
                                           &(struct overrides){.is_preview = true}, &spec,
                                           &err) == 0,
                      "%s: %s", entry->name, err.text);
        check(&specset, entry, &spec);
        count++;
    }
    return count;
}

static void check_found_by_package(const struct specset *specset, const struct entry *profile,
                                   const struct spec *spec) {
    struct server_origin origin;
    AUTO_SOURCE struct source source = {0};
    if (spec->source.kind == SOURCE_BUILTIN)
        return;
    ck_assert_int_eq(server_origin_trace(specset, spec->source.text, &origin, &source, NULL), 0);
    ck_assert_msg(origin.profile == profile, "%s does not lead to its profile", source.text);
}

TEST(each_profile_is_found_by_its_name_and_by_its_package) {
    ck_assert_uint_ge(each_profile(check_found_by_package), 44);
}

static void check_leaves_the_machine_alone(const struct specset *specset,
                                           const struct entry *profile, const struct spec *spec) {
    (void)specset;
    AUTO_GRANTS struct grants grants = {0};
    grants_list(spec, &grants);
    for (const struct grant *grant = grants.items; grant < grants.items + grants.len; grant++) {
        bool is_own_machine = grant->kind == GRANT_HOST &&
                              (grant->host.may_be_private || strchr(grant->host.name, '.') == NULL);
        ck_assert_msg(!is_own_machine && grant->kind != GRANT_MOUNT &&
                          grant->kind != GRANT_PROJECT && grant->kind != GRANT_INSTALL_SCRIPTS &&
                          grant->network != NETWORK_BRIDGE,
                      "%s reaches into the machine", profile->name);
    }
}

TEST(no_profile_grants_a_folder_or_a_port_of_the_machine) {
    each_profile(check_leaves_the_machine_alone);
}

static void check_trial_and_ceilings(const struct specset *specset, const struct entry *profile,
                                     const struct spec *spec) {
    (void)specset;
    /* Stripe's tools are its hosted server's, and Figma's all need a file's key. */
    bool has_none = strcmp(profile->name, "stripe") == 0 || strcmp(profile->name, "figma") == 0;
    ck_assert_msg((spec->trial.tool == NULL) == has_none, "%s: trial", profile->name);
    AUTO_FREE char *line = text_format("%s --policy readonly --policy internet-off", profile->name);
    AUTO_SPEC struct spec lowered = spec_of(line);
    ck_assert_int_eq(lowered.network, NETWORK_NONE);
}

TEST(each_profile_has_a_trial_call_and_fits_under_the_ceilings) {
    each_profile(check_trial_and_ceilings);
}

static void check_documented(const struct specset *specset, const struct entry *profile,
                             const struct spec *spec) {
    (void)specset;
    AUTO_BUF struct buf page = {0};
    if (spec->source.kind == SOURCE_BUILTIN)
        return;
    ck_assert_int_eq(file_read("docs/profiles.md", MIB, &page, NULL), 0);
    AUTO_FREE char *start = text_format("\n| `%s` | `%s`", profile->name, spec->source.text);
    const char *found = strstr(buf_str(&page), start);
    ck_assert_msg(found != NULL, "docs/profiles.md lacks%s", start);
    AUTO_FREE char *row = text_copy((struct span){found + 1, strcspn(found + 1, "\n")});
    for (size_t i = 0; i < spec->hosts.len; i++)
        assert_contains(row, spec->hosts.items[i].name);
    for (size_t i = 0; i < spec->secrets.len; i++)
        assert_contains(row, spec->secrets.items[i].name);
}

TEST(the_manual_has_each_profiles_hosts_and_secrets) {
    each_profile(check_documented);
}

TEST(a_users_server_keeps_a_name_that_a_profile_has_too) {
    put_users_servers("perplexity: {from: 'npm:my-own'}, sentry: {from: shell}");
    AUTO_SPEC struct spec package = spec_of("perplexity");
    AUTO_SPEC struct spec builtin = spec_of("sentry");
    ck_assert_str_eq(package.source.text, "npm:my-own");
    ck_assert_str_eq(builtin.source.text, "shell");
    ck_assert(package.network == NETWORK_NONE && builtin.network == NETWORK_NONE);
    ck_assert_uint_eq(package.secrets.len + builtin.secrets.len, 0);
}

static size_t count_secrets(const char *line) {
    AUTO_SPEC struct spec spec = spec_of(line);
    return spec.secrets.len;
}

TEST(a_package_that_gets_its_key_another_way_is_not_asked_for_the_profiles) {
    unsetenv("STRIPE_SECRET_KEY");
    ck_assert_uint_eq(count_secrets("npm:@stripe/mcp -- --api-key=rk_1"), 0);
    ck_assert_uint_eq(count_secrets("npm:@stripe/mcp --secret STRIPE_SECRET_KEY"), 1);
    ck_assert_uint_eq(count_secrets("npm:@stripe/mcp --secret OTHER"), 1);
    ck_assert_uint_eq(count_secrets("stripe"), 1);
    setenv("STRIPE_SECRET_KEY", "rk_2", 1);
    ck_assert_uint_eq(count_secrets("npm:@stripe/mcp"), 1);
    ck_assert_uint_eq(count_secrets("npm:@stripe/mcp -e STRIPE_SECRET_KEY=rk_3"), 0);
}

TEST(default_arguments_follow_the_users_unless_they_would_clash) {
    static const char *const cases[][2] = {
        {"s", "--b "},         {"s -- --a", "--a --b "}, {"s -- --a --c=1", "--a --c=1 "},
        {"s --bin other", ""}, {"s --exec -- ls", ""},
    };
    put_users_servers("s: {from: 'npm:x', default_args: {add: [--b], unless: ['--c*']}}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = spec_of(cases[i][0]);
        AUTO_BUF struct buf args = {0};
        for (size_t j = 0; j < spec.args.len; j++)
            buf_printf(&args, "%s ", spec.args.items[j]);
        ck_assert_str_eq(buf_str(&args), cases[i][1]);
    }
}

TEST(a_trial_call_belongs_to_the_program_that_runs) {
    put_users_servers("own: {from: shell, command: [x]}, tool: {from: shell, trial: {tool: t}}, "
                      "bad: {from: shell, trial: {arguments: '[1]'}}");
    AUTO_SPEC struct spec own = spec_of("own");
    AUTO_SPEC struct spec tool = spec_of("tool");
    AUTO_SPEC struct spec bad = {0};
    struct error err;
    ck_assert_ptr_null(own.trial.tool);
    ck_assert_str_eq(tool.trial.tool, "t");
    ck_assert_ptr_null(tool.trial.arguments);
    ck_assert_int_eq(spec_from_line("bad", &bad, &err), -1);
    assert_contains(err.text, "trial.arguments: this is not a JSON object");
}
