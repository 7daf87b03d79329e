#include "image/build_settings.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

#include "base/text.h"
#include "engine/locate.h"
#include "os/env.h"
#include "os/settings.h"

#define LOOPBACK_NETWORK 127 /* the first byte of an IPv4 address */
#define CANNOT_REACH                                                                               \
    "the build cannot reach a proxy or an index at a loopback address; give it another address "   \
    "of this machine"

/* A build argument comes from our setting, else from Docker's config, else from the variables. */
static const struct argument {
    const char *name;
    enum setting_id setting; /* SETTING_COUNT if there is none */
    bool is_url;
    const char *docker_key; /* under "proxies" in Docker's config.json */
    const char *variables[2];
} arguments[] = {
    {"PYPI_INDEX", SETTING_PYPI_INDEX, true, NULL, {"PIP_INDEX_URL", "UV_DEFAULT_INDEX"}},
    {"NPM_REGISTRY",
     SETTING_NPM_REGISTRY,
     true,
     NULL,
     {"npm_config_registry", "NPM_CONFIG_REGISTRY"}},
    {"http_proxy", SETTING_BUILD_PROXY, true, "httpProxy", {"http_proxy", "HTTP_PROXY"}},
    {"https_proxy", SETTING_BUILD_PROXY, true, "httpsProxy", {"https_proxy", "HTTPS_PROXY"}},
    {"no_proxy", SETTING_COUNT, false, "noProxy", {"no_proxy", "NO_PROXY"}},
};

static const char *value_of(const struct argument *argument, const cJSON *docker_proxies) {
    if (argument->setting != SETTING_COUNT && setting_is_set(argument->setting))
        return setting_text(argument->setting);
    if (argument->docker_key != NULL && jtree_text(docker_proxies, argument->docker_key)[0] != '\0')
        return jtree_text(docker_proxies, argument->docker_key);
    return env_or(argument->variables[0], env_get(argument->variables[1]));
}

/* As for `docker build`, an entry under the engine's address takes the place of the default. */
static const cJSON *docker_proxies_for(const struct engine *engine, const cJSON *config) {
    AUTO_FREE char *address =
        text_format("%s%s", engine_is_remote(engine) ? "" : "unix://", engine_address(engine));
    const cJSON *proxies = jtree_get(config, "proxies");
    const cJSON *own = jtree_get(proxies, address);
    return own != NULL ? own : jtree_get(proxies, "default");
}

static bool is_loopback(const char *host) {
    unsigned char address[4];
    if (inet_pton(AF_INET, host, address) == 1)
        return address[0] == LOOPBACK_NETWORK || strcmp(host, "0.0.0.0") == 0;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static void url_drop(CURLU **url) {
    curl_url_cleanup(*url);
}

static void curl_text_drop(char **text) {
    curl_free(*text);
}

/* A proxy is often written with no scheme. */
static bool parse_if_loopback(CURLU *url, const char *text) {
    AUTO(curl_text_drop) char *host = NULL;
    unsigned flags = CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME;
    return curl_url_set(url, CURLUPART_URL, text, flags) == CURLUE_OK &&
           curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK && is_loopback(host);
}

/* An engine in a VM has a name for this machine. */
static void add_with_hosts_name(const struct engine_info *engine_info, const char *name, CURLU *url,
                                struct build_settings *settings) {
    const char *host = engine_info->is_podman ? "host.containers.internal" : "host.docker.internal";
    AUTO(curl_text_drop) char *text = NULL;
    if (curl_url_set(url, CURLUPART_HOST, host, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_URL, &text, 0) != CURLUE_OK)
        out_of_memory();
    cJSON_AddStringToObject(settings->arguments, name, text);
}

/* The machine's network reaches all that listens here, so other people's code gets it only if the
 * user says so. Rootless Docker, userns-remap and a remote engine cannot share it. */
static void share_network_if_safe(const struct engine_info *engine_info, enum build_kind kind,
                                  struct build_settings *settings) {
    if (engine_info->is_remote || engine_info->remaps_users ||
        (engine_info->is_rootless && !engine_info->is_podman))
        settings->advice = CANNOT_REACH;
    else if (kind != BUILD_OURS)
        settings->advice = CANNOT_REACH ", or set MCP_BOX_BUILD_NETWORK=host, which lets the "
                                        "build's code reach all that listens here";
    else
        settings->network = "host";
}

static void add_url(const struct engine_info *engine_info, enum build_kind kind, const char *name,
                    const char *text, struct build_settings *settings) {
    AUTO(url_drop) CURLU *url = memory_check(curl_url());
    bool is_at_loopback = parse_if_loopback(url, text);
    if (is_at_loopback && engine_info->is_in_vm) {
        add_with_hosts_name(engine_info, name, url, settings);
        return;
    }
    if (is_at_loopback)
        share_network_if_safe(engine_info, kind, settings);
    cJSON_AddStringToObject(settings->arguments, name, text);
}

void build_settings_read(const struct engine *engine, const struct engine_info *engine_info,
                         enum build_kind kind, struct build_settings *settings) {
    const char *chosen_network = setting_text(SETTING_BUILD_NETWORK);
    *settings =
        (struct build_settings){.arguments = cJSON_CreateObject(), .network = chosen_network};
    AUTO_JTREE cJSON *config = locate_read_docker_file("config.json");
    const cJSON *docker_proxies = docker_proxies_for(engine, config);
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        const char *name = arguments[i].name;
        const char *value = value_of(&arguments[i], docker_proxies);
        if (value == NULL || (kind == BUILD_FOREIGN && !text_ends(name, "_proxy")))
            continue;
        if (!arguments[i].is_url || chosen_network != NULL)
            cJSON_AddStringToObject(settings->arguments, name, value);
        else
            add_url(engine_info, kind, name, value, settings);
    }
}

void build_settings_free(struct build_settings *settings) {
    cJSON_Delete(settings->arguments);
    *settings = (struct build_settings){0};
}
