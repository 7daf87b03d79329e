/* The whole tool, against a small origin server on loopback. */
#include "servers/fetch/fetch.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "unit/servers/driver.h"

#define OK(type) "200 OK\r\nContent-Type: " type "\r\n\r\n"
#define MOVED(to) "302 Found\r\nLocation: " to "\r\n\r\n"

static const char *const routes[][2] = {
    {"GET /robots.txt ", MOVED("/rules")},
    {"GET /rules ", OK("text/plain") "User-agent: *\nDisallow: /private"},
    {"GET /page ", OK("text/html; charset=latin1") "<h1>caf\xE9</h1>"},
    {"GET /private ", OK("text/plain") "kept"},
    {"GET /moved ", MOVED("/page")},
    {"GET /to-private ", MOVED("/private")},
    {"GET /to-file ", MOVED("file:///absent")},
    {"GET /loop ", MOVED("/loop")},
    {"GET /pdf ", OK("application/pdf") "%PDF-1.7"},
    {"GET /endless ", OK("text/plain")},
    {"GET /short ", "200 OK\r\nContent-Length: 9\r\n\r\nabc"},
    {"GET ", "404 Not Found\r\n\r\nnothing here"},
};

static struct fetch_settings settings = {.user_agent = FETCH_USER_AGENT, .proxy_url = ""};

static void answer_one(int listener) {
    static const char filler[64 * KIB] = "x";
    AUTO_FD int fd = accept(listener, NULL, NULL);
    char request[4 * KIB] = "";
    if (read(fd, request, sizeof request - 1) <= 0 || strstr(request, "/drop") != NULL)
        return;
    size_t i = 0;
    while (i + 1 < COUNT_OF(routes) && !span_starts(span_of(request), routes[i][0]))
        i++;
    dprintf(fd, "HTTP/1.0 %s", routes[i][1]);
    while (strstr(request, "/endless") != NULL && write(fd, filler, sizeof filler) > 0)
        continue;
}

/* Returns its port. It ends with the test's process. */
static int start_origin(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    AUTO_FD int listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGPIPE, SIG_IGN);
        for (;;)
            answer_one(listener);
    }
    ck_assert(pid > 0 && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    return ntohs(address.sin_port);
}

static struct answer get(const char *path, const char *more) {
    static int port;
    if (port == 0)
        port = start_origin();
    struct builtin_server server = fetch_server(&settings);
    return call_tool(&server, "fetch", "{`url`:`http://127.0.0.1:%d%s`%s}", port, path, more);
}

TEST(a_page_is_followed_decoded_and_converted) {
    assert_contains(get("/moved", "").text, "/page:\n# café");
    assert_contains(get("/page", ",`raw`:true,`start_index`:4,`max_length`:4").text,
                    ":\ncafé\n\n[");
    assert_contains(get("/endless", "").text, "[Only the first 8 MiB were downloaded.]");
}

TEST(robots_txt_binds_redirects_too_unless_it_is_ignored) {
    assert_refused(get("/private", ""), "\"Disallow: /private\"");
    assert_refused(get("/to-private", ""), "--ignore-robots-txt");
    settings.ignore_robots = true;
    assert_contains(get("/to-private", "").text, "kept");
}

TEST(each_failure_names_its_cause) {
    static const char *const cases[][2] = {
        {"/absent", "answers HTTP 404\n\nnothing here"},
        {"/to-file", "redirects: only http and https"},
        {"/loop", "after 10 redirects"},
        {"/pdf", "is not text (Content-Type: application/pdf)"},
        {"/drop", "the connection to 127.0.0.1:"},
        {"/short", "cannot fetch from 127.0.0.1:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(get(cases[i][0], ""), cases[i][1]);
}
