#include "broker/route.h"

bool route_has_keys(const struct spec *spec, const char *name, uint16_t port) {
    for (size_t i = 0; i < spec->key_places.len; i++)
        if (broker_host_governs(&spec->key_places.items[i].host, name, port))
            return true;
    return false;
}

bool route_has_rules(const struct spec *spec, const char *name, uint16_t port) {
    for (size_t i = 0; i < spec->request_rules.len; i++)
        if (broker_host_governs(&spec->request_rules.items[i].host, name, port))
            return true;
    return false;
}

bool route_has_name(const struct broker_route *route, struct span host) {
    char name[HOST_NAME_BYTES];
    bool is_name = host_name_read(host, name);
    if (!host_is_this_machine(route->name))
        return is_name && strcmp(name, route->name) == 0;
    return is_name ? host_is_this_machine(name)
                   : span_is(host, "127.0.0.1") || span_is(host, "[::1]");
}
