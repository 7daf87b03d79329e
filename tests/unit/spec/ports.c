#include "spec/ports.h"

#include <stdio.h>

#include "unit/unit.h"

static struct error err;

TEST(a_published_port_is_read_in_each_form_and_kept_once) {
    static const char *const texts[] = {"3000", "3000:3000", "8080:80", "127.0.0.1:8080:80"};
    struct published_ports ports = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_int_eq(published_ports_add(&ports, texts[i], &err), 0);
    ck_assert_uint_eq(ports.len, 2);
    ck_assert(ports.items[0].host_port == 3000 && ports.items[0].box_port == 3000);
    ck_assert(ports.items[1].host_port == 8080 && ports.items[1].box_port == 80);
    ck_assert_int_eq(published_ports_add(&ports, "8080:81", &err), -1);
    assert_contains(err.text, "already leads to the box's 80");
}

TEST(a_wrong_port_to_publish_shows_the_right_form) {
    static const char *const texts[] = {
        "",       "0",   "65536",         "-1",         "80:", ":80", "a", "1:2:3",
        "80/udp", "1-9", "0.0.0.0:80:80", "[::]:80:80", "80 "};
    struct published_ports ports = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ck_assert_msg(published_ports_add(&ports, texts[i], &err) < 0, "%s", texts[i]);
        assert_contains(err.text, "write PORT or HOST_PORT:PORT");
    }
    for (unsigned port = 1; port <= PUBLISHED_PORTS_MAX + 1; port++) {
        char text[16];
        snprintf(text, sizeof text, "%u", port);
        ck_assert((published_ports_add(&ports, text, &err) == 0) == (port <= PUBLISHED_PORTS_MAX));
    }
}

TEST(a_server_s_port_has_a_path) {
    static const char *const bad[] = {
        "",         "/mcp",           "0",       "70000",        "http://localhost:3000/mcp",
        "3000/a b", "3000/a\r\nX: y", "3000/#a", "3000/\xC3\xBC"};
    struct server_http http;
    ck_assert(server_http_parse("3000", &http, &err) == 0 && http.port == 3000);
    ck_assert_str_eq(http.path, "/mcp");
    ck_assert_int_eq(server_http_parse("1/", &http, &err), 0);
    ck_assert_str_eq(http.path, "/");
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_msg(server_http_parse(bad[i], &http, &err) < 0, "%s", bad[i]);
        assert_contains(err.text, "PORT/PATH");
    }
}
