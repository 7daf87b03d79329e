/* The small things that users type or keep: values, hosts, ports, mounts, secrets, times, NO_PROXY,
 * git's config.
 */
#include "egress/upstream_proxy.h"
#include "fuzz/fuzz.h"
#include "mounts/gitconfig.h"
#include "os/timestamp.h"
#include "spec/broker_rules.h"
#include "spec/hosts.h"
#include "spec/mount.h"
#include "spec/ports.h"
#include "spec/secret_ref.h"
#include "spec/values.h"

FUZZ(input) {
    AUTO_BUF struct buf copy = {0};
    AUTO_STRV struct strv values = {0};
    AUTO(mount_free) struct mount mount = {0};
    AUTO(secret_ref_free) struct secret_ref secret = {0};
    struct host_rule rule;
    struct published_ports ports = {0};
    struct server_http http;
    struct error err;
    uint64_t number;
    buf_add_span(&copy, input);
    const char *text = buf_str(&copy);
    if (value_memory(text, &number, &err) == 0)
        require(number >= 16 * MIB || strcmp(text, "unlimited") == 0);
    if (host_rule_parse(text, false, &rule, &err) == 0)
        require(rule.name[0] != '\0' && strpbrk(rule.name, "/:@*") == NULL);
    struct key_place place;
    struct request_rule request;
    if (key_place_parse(text, &place, &err) == 0)
        require(place.secret[0] != '\0' && strpbrk(place.name, ": \r\n&=") == NULL);
    if (request_rule_parse(text, &request, &err) == 0)
        require(request.path[0] == '/' && strpbrk(request.method, " \r\n") == NULL);
    if (published_ports_add(&ports, text, &err) == 0)
        require(ports.len == 1 && ports.items[0].host_port != 0 && ports.items[0].box_port != 0);
    if (server_http_parse(text, &http, &err) == 0)
        require(http.port != 0 && http.path[0] == '/' && strpbrk(http.path, " \r\n#") == NULL);
    if (mount_parse(text, "/nowhere", &mount, &err) == 0)
        require(mount.target[0] == '/' && strstr(mount.target, "/../") == NULL);
    if (secret_ref_parse(text, "/nowhere", &secret, &err) == 0)
        require(strchr(secret.name, '=') == NULL && secret.where[0] != '\0' &&
                (secret.from != SECRET_FROM_FILE || secret.where[0] == '/'));
    (void)value_millicpus(text, &number, &err);
    (void)timestamp_parse(text, &(int64_t){0}, &err);
    (void)upstream_is_bypassed(text, "a.test", 443);
    gitconfig_values(input, "core", "hooksPath", &values);
}
