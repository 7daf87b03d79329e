#include "clients/entry_name.h"

#include "base/json.h"
#include "clients/client_config.h"

static bool runs_source(const struct target *target, struct span entry_json,
                        const struct source *source) {
    AUTO_CLIENT_ENTRY struct client_entry old = {0};
    AUTO_CLIENT_ENTRY struct client_entry fresh = {0};
    AUTO_SOURCE struct source old_source = {0};
    if (client_entry_read(&old, target->client, SPAN_NONE, entry_json, NULL) < 0 ||
        !client_entry_is_ours(&old))
        return false;
    size_t verb = 0;
    while (verb < old.argv.len && strcmp(old.argv.items[verb], "run") != 0)
        verb++;
    if (verb + 1 >= old.argv.len)
        return false;
    const char *server = old.argv.items[verb + 1];
    /* In a project's scope, a path is written in a form that only the client can expand. */
    if (client_entry_add_source(&fresh, target, source, NULL) == 0 && strv_has(&fresh.argv, server))
        return true;
    return source_is_meant(server) && source_parse(server, NULL, &old_source, NULL) == 0 &&
           source_same_package(&old_source, source);
}

const char *entry_name_choose(const struct target *target, const struct source *source,
                              const char *name, const char *label) {
    AUTO_CLIENT_CONFIG struct client_config config = {0};
    if (target->path == NULL || client_config_read(&config, target, NULL) < 0)
        return label;
    struct span servers = client_config_servers(&config);
    if (json_get(servers, name).ptr != NULL)
        return name;
    struct span rival = json_get(servers, label);
    return rival.ptr == NULL || runs_source(target, rival, source) ? label : name;
}
