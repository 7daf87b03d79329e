/* The input is a server's result. Of its pages' origins, only those of the allowed hosts come out,
 * and narrowing them again changes nothing. */
#include "relay/csp.h"

#include <regex.h>

#include "base/json.h"
#include "fuzz/second_reader.h"

/* What a box with a.example and *.b.example may reach, said without the code under test. */
#define PERMITTED                                                                                  \
    "^(data:|blob:|((http|ws)s?://)?(a|(\\*|[a-z0-9_-]+)(\\.[a-z0-9_-]+)*\\.b)\\.example\\.?"      \
    "(:0*(80|443))?(/[a-z0-9/._~%@+-]*)?)$"

static bool is_forbidden(const char *origin) {
    static regex_t permitted;
    static bool is_compiled;
    if (!is_compiled)
        require(regcomp(&permitted, PERMITTED, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0);
    is_compiled = true;
    return regexec(&permitted, origin, 0, NULL, 0) != 0;
}

static void allow(struct spec *spec, const char *host) {
    struct host_rule rule;
    struct error err;
    require(host_rule_parse(host, false, &rule, &err) == 0);
    require(host_rules_add(&spec->hosts, &rule, &err) == 0);
}

FUZZ(input) {
    AUTO_SPEC struct spec spec = {.network = NETWORK_ALLOWLIST};
    AUTO_SPLICE struct splice first = {0};
    AUTO_SPLICE struct splice second = {0};
    AUTO_STRV struct strv warnings = {0};
    struct error err;
    if (json_parse(input, &first.original, &err) < 0)
        return;
    allow(&spec, "a.example");
    allow(&spec, "*.b.example");
    csp_narrow(&spec, &first, first.original, SPAN_NONE, &warnings);
    require(splice_finish(&first, &second.original, &err) == 0);
    AUTO_JTREE cJSON *result = second_read(second.original);
    require(!any_string_at(result, PATH("contents", "[]", "_meta", "ui", "csp", "{}", "[]"),
                           is_forbidden));
    require(
        !any_string_at(result, PATH("contents", "[]", "_meta", "ui", "csp", "{}"), is_forbidden));
    csp_narrow(&spec, &second, second.original, SPAN_NONE, NULL);
    require(!second.changed);
}
