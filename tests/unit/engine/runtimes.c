#include "engine/runtimes.h"

#include "base/text.h"
#include "unit/unit.h"

static int find(const char *usual, const char *name, struct runtime *runtime, struct error *err) {
    AUTO_FREE char *text = text_format(
        "{\"DefaultRuntime\":\"%s\",\"Runtimes\":{\"runc\":{\"path\":\"runc\",\"status\":{}},"
        "\"wall\":{\"path\":\"/usr/local/bin/runsc\"},\"runsc\":{\"path\":\"/opt/runsc/runc\"},"
        "\"runsc-shim\":{},\"nested\":{\"path\":\"/usr/bin/sysbox-runc\"}}}",
        usual);
    AUTO_JTREE cJSON *document = cJSON_Parse(text);
    runtimes_trim(document);
    return runtimes_find(document, name, runtime, err);
}

TEST(a_runtime_is_known_by_its_program_and_not_its_name) {
    static const struct {
        const char *usual, *asked, *name;
        enum runtime_kind kind;
    } cases[] = {
        {"runc", NULL, "", RUNTIME_ORDINARY},
        {"", NULL, "", RUNTIME_ORDINARY},
        {"wall", NULL, "wall", RUNTIME_GVISOR},
        {"wall", "runc", "runc", RUNTIME_ORDINARY},
        {"runc", "wall", "wall", RUNTIME_GVISOR},
        {"runc", "runsc", "runsc", RUNTIME_ORDINARY},
        {"runc", "runsc-shim", "runsc-shim", RUNTIME_GVISOR},
        {"runc", "io.containerd.runsc.v1", "io.containerd.runsc.v1", RUNTIME_GVISOR},
        {"runc", "nested", "nested", RUNTIME_SYSBOX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runtime runtime;
        ck_assert_int_eq(find(cases[i].usual, cases[i].asked, &runtime, NULL), 0);
        ck_assert_str_eq(runtime.name, cases[i].name);
        ck_assert_int_eq(runtime.kind, cases[i].kind);
    }
}

TEST(an_unknown_runtime_is_refused_with_those_that_there_are) {
    struct runtime runtime;
    struct error err;
    ck_assert_int_eq(find("runc", "kata", &runtime, &err), -1);
    assert_contains(err.text, "no runtime 'kata'");
    assert_contains(err.text, "one of: runc, wall, runsc,");
}
