#include "image/build_settings.h"

#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

static const struct engine engine = {.socket = "/run/e.sock"};
static const struct engine_info native = {0};

/* Leaves no setting but this config.json. */
static void start_with(const char *docker_config) {
    static const char *const variables[] = {"MCP_BOX_BUILD_NETWORK",
                                            "MCP_BOX_BUILD_PROXY",
                                            "MCP_BOX_NPM_REGISTRY",
                                            "MCP_BOX_PYPI_INDEX",
                                            "npm_config_registry",
                                            "NPM_CONFIG_REGISTRY",
                                            "PIP_INDEX_URL",
                                            "UV_DEFAULT_INDEX",
                                            "http_proxy",
                                            "HTTP_PROXY",
                                            "https_proxy",
                                            "HTTPS_PROXY",
                                            "no_proxy",
                                            "NO_PROXY"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    struct error err;
    AUTO_FREE char *path = text_format("%s/config.json", scratch_dir());
    ck_assert_int_eq(file_replace(path, span_of(docker_config), 0600, &err), 0);
    *strrchr(path, '/') = '\0';
    setenv("DOCKER_CONFIG", path, 1);
}

static struct build_settings settings_for(const struct engine_info *engine_info,
                                          enum build_kind kind) {
    struct build_settings settings;
    build_settings_read(&engine, engine_info, kind, &settings);
    return settings;
}

TEST(dockers_proxies_come_after_our_variable_and_before_the_usual_ones) {
    start_with(
        "{\"proxies\":{\"default\":{\"httpProxy\":\"http://d.test\",\"noProxy\":\"n.test\"}}}");
    setenv("http_proxy", "http://usual.test", 1);
    setenv("HTTPS_PROXY", "http://usual.test", 1);
    AUTO_BUILD_SETTINGS struct build_settings dockers = settings_for(&native, BUILD_FOREIGN);
    ck_assert_str_eq(jtree_text(dockers.arguments, "http_proxy"), "http://d.test");
    ck_assert_str_eq(jtree_text(dockers.arguments, "https_proxy"), "http://usual.test");
    ck_assert_str_eq(jtree_text(dockers.arguments, "no_proxy"), "n.test");
    setenv("MCP_BOX_BUILD_PROXY", "http://own.test", 1);
    AUTO_BUILD_SETTINGS struct build_settings own = settings_for(&native, BUILD_OURS);
    ck_assert_str_eq(jtree_text(own.arguments, "http_proxy"), "http://own.test");
}

TEST(dockers_proxies_for_this_engine_replace_the_default) {
    start_with("{\"proxies\":{\"default\":{\"httpProxy\":\"http://d.test\"},"
               "\"unix:///run/e.sock\":{\"httpsProxy\":\"http://e.test\"}}}");
    AUTO_BUILD_SETTINGS struct build_settings settings = settings_for(&native, BUILD_OURS);
    ck_assert_ptr_null(jtree_get(settings.arguments, "http_proxy"));
    ck_assert_str_eq(jtree_text(settings.arguments, "https_proxy"), "http://e.test");
}

TEST(only_a_loopback_address_gets_the_machines_network) {
    static const struct {
        const char *proxy;
        bool is_loopback;
    } cases[] = {
        {"http://127.0.0.1:7890", true},
        {"127.0.1.1:7890", true},
        {"socks5h://u:p@LocalHost:1080/", true},
        {"http://[::1]:3128", true},
        {"http://0.0.0.0:3128", true},
        {"http://127.0.0.1.test", false},
        {"http://localhost:x@proxy.test", false},
        {"http://10.0.0.1:3128", false},
        {"no address", false},
    };
    start_with("{}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("https_proxy", cases[i].proxy, 1);
        AUTO_BUILD_SETTINGS struct build_settings settings = settings_for(&native, BUILD_OURS);
        ck_assert_pstr_eq(settings.network, cases[i].is_loopback ? "host" : NULL);
        ck_assert_str_eq(jtree_text(settings.arguments, "https_proxy"), cases[i].proxy);
    }
}

TEST(other_peoples_code_gets_the_machines_network_only_when_asked) {
    start_with("{}");
    setenv("http_proxy", "http://127.0.0.1:7890", 1);
    for (enum build_kind kind = BUILD_SCRIPTS; kind <= BUILD_FOREIGN; kind++) {
        AUTO_BUILD_SETTINGS struct build_settings settings = settings_for(&native, kind);
        ck_assert_ptr_null(settings.network);
        assert_contains(settings.advice, "MCP_BOX_BUILD_NETWORK=host");
    }
    AUTO_BUILD_SETTINGS struct build_settings rootless =
        settings_for(&(struct engine_info){.is_rootless = true}, BUILD_OURS);
    ck_assert_ptr_null(rootless.network);
    assert_contains(rootless.advice, "another address of this machine");
    setenv("MCP_BOX_BUILD_NETWORK", "mine", 1);
    AUTO_BUILD_SETTINGS struct build_settings chosen = settings_for(&native, BUILD_OURS);
    ck_assert_str_eq(chosen.network, "mine");
    ck_assert_ptr_null(chosen.advice);
}

TEST(an_engine_in_a_vm_is_given_its_name_for_this_machine) {
    start_with("{}");
    setenv("http_proxy", "u:p%40@localhost:7890", 1);
    setenv("PIP_INDEX_URL", "http://127.0.0.1:3141/simple/", 1);
    AUTO_BUILD_SETTINGS struct build_settings settings =
        settings_for(&(struct engine_info){.is_in_vm = true}, BUILD_SCRIPTS);
    ck_assert_ptr_null(settings.network);
    ck_assert_str_eq(jtree_text(settings.arguments, "http_proxy"),
                     "http://u:p%40@host.docker.internal:7890/");
    ck_assert_str_eq(jtree_text(settings.arguments, "PYPI_INDEX"),
                     "http://host.docker.internal:3141/simple/");
}
