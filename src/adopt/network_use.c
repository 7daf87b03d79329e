#include "adopt/network_use.h"

#include "adopt/named_hosts.h"
#include "base/text.h"
#include "convert/env_file.h"
#include "os/env.h"
#include "os/path.h"
#include "spec/own_code.h"

/* What some servers connect to that their entries never name, and that no profile gives them. */
static const struct {
    const char *package;
    const char *host;
} usual_hosts[] = {
    {"@smithery/cli", "*.smithery.ai"},
    {"next-devtools-mcp", "localhost:3000"},
    {"shadcn", "ui.shadcn.com"},
};

static void list_settings(const struct adopt_plan *plan, const struct start *start,
                          struct strv *settings) {
    const struct layer *flags = &start->overrides.flags;
    for (size_t i = 0; i < start->variables.len; i++) {
        const char *variable = start->variables.items[i];
        if (strchr(variable, '=') != NULL)
            strv_add(settings, variable);
        else
            strv_addf(settings, "%s=%s", variable, env_or(variable, ""));
    }
    for (size_t i = 0; i < flags->len; i++)
        if (strcmp(flags->items[i].option->key, "env") == 0)
            strv_add(settings, flags->items[i].text);
    strv_add_all(settings, &plan->conversion.kept_in_files);
    named_hosts_settings_of(&start->overrides.words, settings);
}

/* The user's own code may read a .env. That file also describes the application around the server,
 * whose web addresses are not the server's business. */
static void list_codes_settings(const struct spec *spec, struct strv *settings) {
    AUTO_OWN_CODE struct own_code code = {0};
    AUTO(texts_wipe) struct strv variables = {0};
    if (spec->source.kind != SOURCE_DIR || own_code_read(&spec->source, &code, NULL) < 0 ||
        !own_code_has(&code, ".env"))
        return;
    AUTO_FREE char *path = path_tidy(code.folder, ".env");
    env_file_read(path, &variables, NULL);
    for (size_t i = 0; i < variables.len; i++)
        if (strstr(variables.items[i], "=http") == NULL)
            strv_add(settings, variables.items[i]);
}

static bool is_allowed(const struct spec *spec, const char *text) {
    struct host_rule wanted;
    if (host_rule_parse(text, false, &wanted, NULL) < 0)
        return false;
    if (spec->network == NETWORK_PUBLIC && wanted.port == 0)
        return true;
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *rule = &spec->hosts.items[i];
        if (!wanted.subdomains && rule->port == wanted.port && host_rule_matches(rule, wanted.name))
            return true;
    }
    return false;
}

static int allow_each(struct adopt_plan *plan, const struct spec *spec, const char *key,
                      const struct strv *hosts, struct error *err) {
    for (size_t i = 0; i < hosts->len; i++)
        if (!is_allowed(spec, hosts->items[i]) &&
            conversion_set(&plan->conversion, key, hosts->items[i], err) < 0)
            return -1;
    return 0;
}

static int check_reachable(struct adopt_plan *plan, const struct named_hosts *hosts,
                           struct error *err) {
    if (hosts->addresses.len > 0) {
        adopt_plan_add_need(plan, "a name for %s", hosts->addresses.items[0]);
        return error_set(err,
                         "it connects to %s, and a box reaches hosts only by name; put a name in "
                         "the entry, or add --network bridge",
                         hosts->addresses.items[0]);
    }
    for (size_t i = 0; i < hosts->on_own_network.len; i++) {
        const char *host = hosts->on_own_network.items[i];
        if (plan->conversion.source.kind == SOURCE_IMAGE && strchr(host, '.') == NULL)
            return error_set(err,
                             "it connects to %s, which is a name on a Docker network; publish "
                             "that port, and put host.docker.internal in the entry",
                             host);
    }
    return 0;
}

/* A profile with no network at all leaves it to the user to name the host, as a database's does. */
static int check_unknown_hosts(struct adopt_plan *plan, const struct spec *spec,
                               struct error *err) {
    static const char *const words[] = {"url", "uri", "host", "addr", "dsn", "connection"};
    for (size_t i = 0; i < plan->guessed.len; i++) {
        const char *reference = plan->guessed.items[i];
        bool names_a_host = false;
        for (size_t j = 0; j < COUNT_OF(words); j++)
            names_a_host |= strcasestr(reference, words[j]) != NULL;
        if (!names_a_host || conversion_has(&plan->conversion, "allow_hosts"))
            continue;
        adopt_plan_add_need(plan, "--allow-host for the host in %s", reference);
        if (plan->has_profile && spec->network == NETWORK_NONE)
            return error_set(
                err, "only the client knows the host in %s; add --allow-host HOST:PORT", reference);
    }
    return 0;
}

static void add_usual_hosts(const struct source *source, struct strv *hosts) {
    for (size_t i = 0; source->kind == SOURCE_NPM && i < COUNT_OF(usual_hosts); i++)
        if (strcmp(source->package, usual_hosts[i].package) == 0)
            strv_add(hosts, usual_hosts[i].host);
}

int network_use_add(struct adopt_plan *plan, const struct start *start, const struct spec *spec,
                    struct error *err) {
    const struct choice *chosen = layer_find(&start->overrides.flags, "network");
    if (spec->source.kind == SOURCE_REMOTE || spec->is_offline || spec->network == NETWORK_BRIDGE ||
        (chosen != NULL && spec->network == NETWORK_NONE))
        return 0;
    AUTO(texts_wipe) struct strv settings = {0};
    AUTO_NAMED_HOSTS struct named_hosts hosts = {0};
    list_settings(plan, start, &settings);
    named_hosts_find(&settings, &hosts);
    if (check_reachable(plan, &hosts, err) < 0)
        return -1;
    list_codes_settings(spec, &settings);
    named_hosts_find(&settings, &hosts);
    add_usual_hosts(&spec->source, &hosts.public_or_local);
    if (check_unknown_hosts(plan, spec, err) < 0)
        return -1;
    if (allow_each(plan, spec, "allow_hosts", &hosts.public_or_local, err) < 0)
        return -1;
    if (allow_each(plan, spec, "allow_private_hosts", &hosts.on_own_network, err) < 0)
        return -1;
    struct conversion *conversion = &plan->conversion;
    bool lists_hosts = conversion_has(conversion, "allow_hosts") ||
                       conversion_has(conversion, "allow_private_hosts");
    if (!lists_hosts && strv_has(&spec->source.packages, "chromium"))
        strv_add(&conversion->notes,
                 "to let it open a site on this machine, add --allow-host localhost:PORT");
    if (spec->network == NETWORK_PUBLIC) /* a list alone would take the place of that */
        return lists_hosts ? conversion_set(conversion, "network", "public", err) : 0;
    return plan->has_profile || chosen != NULL ? 0 : conversion_set(conversion, "ask", "true", err);
}
