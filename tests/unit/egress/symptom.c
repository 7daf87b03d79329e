#include "egress/symptom.h"

#include "egress/localhost.h"
#include "unit/typed.h"
#include "unit/unit.h"

TEST(a_network_failure_is_told_from_others) {
    static const char *const network[] = {"getaddrinfo ENOTFOUND a.test",
                                          "fetch failed",
                                          "openai.APIConnectionError",
                                          "[Errno -2] Name or service not known",
                                          "page.goto: net::ERR_NAME_NOT_RESOLVED",
                                          "dial tcp: lookup a.test: no such host",
                                          "curl: (52) Empty reply from server",
                                          "read ECONNRESET",
                                          "SSLEOFError",
                                          "[exit status 6]\n",
                                          ""};
    static const char *const other[] = {
        "ENOENT: no such file or directory, open '/app/connection.json'",
        "Invalid arguments: path",
        "relation \"users\" does not exist",
        "thereof",
        "connect ECONNREFUSED 127.0.0.1:5432",
        "1 test failed\n[exit status 1]"};
    for (size_t i = 0; i < COUNT_OF(network); i++)
        ck_assert_msg(symptom_is_of_network(span_of(network[i])), "%s", network[i]);
    for (size_t i = 0; i < COUNT_OF(other); i++)
        ck_assert_msg(!symptom_is_of_network(span_of(other[i])), "%s", other[i]);
}

TEST(only_a_whole_name_is_named) {
    ck_assert(symptom_names_host(span_of("no answer from A.test."), "a.test"));
    ck_assert(symptom_names_host(span_of("https://a.test:1/x"), "a.test"));
    ck_assert(!symptom_names_host(span_of("b.a.test ba.test a.tests a.test.org"), "a.test"));
}

TEST(a_closed_port_of_localhost_is_found_in_each_program_s_words) {
    static const char *const messages[] = {
        "connect ECONNREFUSED 127.0.0.1:5432",
        "connect ECONNREFUSED ::1:5432",
        "dial tcp [::1]:5432: connect: connection refused",
        "net::ERR_CONNECTION_REFUSED at http://app.localhost:5432/",
        "curl: (7) Failed to connect to localhost port 5432 after 0 ms",
        "connection to server at \"localhost\" (127.0.0.1), port 5432 failed: Connection refused",
        "[Errno 111] Connect call failed ('127.0.0.1', 5432)",
        "HTTPConnectionPool(host='localhost', port=5432): [Errno 111] Connection refused",
        "bash: /dev/tcp/localhost/5432: Connection refused"};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        struct span text = span_of(messages[i]);
        ck_assert_msg(symptom_is_closed_port(text) && localhost_next_port(&text) == 5432, "%s",
                      messages[i]);
    }
    struct span others = span_of("mylocalhost:1 1127.0.0.1:2 127.0.0.12:3 2001:db8::1:4 "
                                 "localhost:65536 localhost:100000 localhost:0 localhost:");
    ck_assert_uint_eq(localhost_next_port(&others), 0);
}

TEST(settings_name_a_port_that_is_not_allowed) {
    static const struct {
        const char *line;
        uint16_t port;
    } cases[] = {
        {"shell -e A=postgres://me:pw@localhost/db", 5432},
        {"shell -e A=redis://127.0.0.1:7000/0", 7000},
        {"shell -e A=localhost:1,localhost:2 --allow-host localhost:1", 2},
        {"shell -e A=postgres://localhost/db --allow-host localhost:5432", 0},
        {"shell -e A=postgres://localhost@db.test/db", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = spec_of(cases[i].line);
        ck_assert_uint_eq(localhost_port_in_settings(&spec, &(struct secrets){0}), cases[i].port);
    }
}
