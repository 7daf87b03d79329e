#include "spec/ports.h"

#include <stdio.h>

#include "base/text.h"

#define DEFAULT_PATH "/mcp"

static bool read_port(struct span text, uint16_t *port) {
    uint64_t number;
    if (!text_to_uint(text, UINT16_MAX, &number) || number == 0)
        return false;
    *port = (uint16_t)number;
    return true;
}

/* Docker's longer form begins with an address, and this machine's is the one that we use anyway. */
static const char *skip_loopback(const char *text) {
    static const char *const prefixes[] = {"127.0.0.1:", "localhost:", "[::1]:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (span_starts(span_of(text), prefixes[i]))
            return text + strlen(prefixes[i]);
    return text;
}

static int parse_published(const char *text, struct published_port *port, struct error *err) {
    const char *ports = skip_loopback(text);
    const char *colon = strrchr(ports, ':');
    struct span host_part = colon != NULL ? span_between(ports, colon) : span_of(ports);
    if (read_port(host_part, &port->host_port) &&
        read_port(span_of(colon != NULL ? colon + 1 : ports), &port->box_port))
        return 0;
    if (colon != NULL && (span_find(host_part, '.') != NULL || span_starts(host_part, "[")))
        return error_set(err,
                         "'%s' names an address, and a port is published only on this "
                         "machine's loopback; write PORT or HOST_PORT:PORT, as in 8080:3000",
                         text);
    return error_set(err,
                     "'%s' is not a port to publish; write PORT or HOST_PORT:PORT, each from 1 "
                     "to 65535, as in 3000 or 8080:3000",
                     text);
}

int published_ports_add(struct published_ports *ports, const char *text, struct error *err) {
    struct published_port port = {0};
    if (parse_published(text, &port, err) < 0)
        return -1;
    for (const struct published_port *known = ports->items; known < ports->items + ports->len;
         known++) {
        if (known->host_port == port.host_port && known->box_port == port.box_port)
            return 0;
        if (known->host_port == port.host_port)
            return error_set(err,
                             "this machine's port %u already leads to the box's %u; write "
                             "HOST_PORT:%u with another",
                             known->host_port, known->box_port, port.box_port);
    }
    if (ports->len == PUBLISHED_PORTS_MAX)
        return error_set(err, "a box publishes at most %d ports", PUBLISHED_PORTS_MAX);
    ports->items[ports->len++] = port;
    return 0;
}

bool published_ports_have(const struct published_ports *ports, uint16_t box_port) {
    for (size_t i = 0; i < ports->len; i++)
        if (ports->items[i].box_port == box_port)
            return true;
    return false;
}

/* It goes into a request line as it is. */
static bool is_plain_path(const char *path) {
    return text_is_visible_ascii(span_of(path), "#");
}

int server_http_parse(const char *text, struct server_http *http, struct error *err) {
    const char *path = text + strcspn(text, "/");
    if (!read_port(span_between(text, path), &http->port))
        return error_set(err,
                         "'%s' is not a port of the box; write PORT or PORT/PATH, as in 3000 "
                         "or 3000/sse",
                         text);
    if (strlen(path) >= sizeof http->path || !is_plain_path(path))
        return error_set(err,
                         "the path has to be under %zu bytes of ASCII, with no space or #; "
                         "write PORT/PATH, as in 3000/mcp",
                         sizeof http->path);
    snprintf(http->path, sizeof http->path, "%s", path[0] != '\0' ? path : DEFAULT_PATH);
    return 0;
}
