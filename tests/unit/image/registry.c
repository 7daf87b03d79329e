#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "image/docker_login.h"
#include "image/pins.h"
#include "image/pull.h"
#include "spec/reference.h"
#include "unit/unit.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(a_reference_is_split_into_its_parts) {
    static const char *const cases[][5] = {
        {"debian", "", "debian", "", ""},
        {"library/debian:12", "", "library/debian", "12", ""},
        {"localhost/a/b", "localhost", "a/b", "", ""},
        {("host:5000/a_b:V1.0@" DIGEST), "host:5000", "a_b", "V1.0", DIGEST},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reference parts;
        struct error err;
        ck_assert_int_eq(reference_parse(cases[i][0], &parts, &err), 0);
        assert_span(parts.host, cases[i][1]);
        assert_span(parts.path, cases[i][2]);
        assert_span(parts.tag, cases[i][3]);
        assert_span(parts.digest, cases[i][4]);
    }
}

TEST(what_is_no_reference_is_refused) {
    static const char *const cases[] = {"",       "Debian", "a/",    "/a",   "a//b",       "../a",
                                        "a/../b", "a:",     "a:b:c", "a@",   "a@sha256:0", "a?x=1",
                                        "a b",    "a&b",    "-a",    "h.t/", "https://h/a"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reference parts;
        struct error err;
        ck_assert_msg(reference_parse(cases[i], &parts, &err) < 0, "accepted '%s'", cases[i]);
    }
}

TEST(no_accepted_reference_can_leave_its_place_in_a_url) {
    static const char *const pieces[] = {"a", "b1", "/", "/", ".", "..", ":", "@", "?", "%", "#"};
    size_t accepted = 0;
    for (int i = 0; i < 5000; i++) {
        AUTO_BUF struct buf text = {0};
        for (size_t count = 1 + random_below(6); count > 0; count--)
            buf_add_str(&text, random_item(pieces));
        struct reference parts;
        struct error err;
        if (reference_parse(buf_str(&text), &parts, &err) < 0)
            continue;
        accepted++;
        const char *name = buf_str(&text);
        ck_assert(strpbrk(name, "?%#") == NULL && strstr(name, "/.") == NULL && name[0] != '.');
    }
    ck_assert_uint_gt(accepted, 100);
}

static const struct recipe recipe = {.name = "shell", .tag = "localhost/mcp-box/shell:00ff"};

#define PINS(version, hash, reference)                                                             \
    "{\"version\":" version ",\"images\":{\"shell\":{\"recipe\":\"" hash                           \
    "\",\"reference\":\"" reference "\"}}}"

TEST(a_pin_serves_only_its_own_recipe_and_only_by_digest) {
    static const char good[] = PINS("1", "00ff", "host.test/o/shell@" DIGEST);
    static const struct {
        const char *pins;
        const char *mirror;
        int result;
        const char *text;
    } cases[] = {
        {good, NULL, 0, "host.test/o/shell@" DIGEST},
        {good, "near.test:5000/cache/", 0, "near.test:5000/cache/o/shell@" DIGEST},
        {good, "mirror", -1, "MCP_BOX_REGISTRY"}, /* which would mean Docker Hub */
        {PINS("1", "00fe", "host.test/o/shell@" DIGEST), NULL, IMAGE_UNAVAILABLE, "no release"},
        {"{\"version\":1,\"images\":{}}", NULL, IMAGE_UNAVAILABLE, "no release"},
        {PINS("1", "00ff", "host.test/o/shell:latest"), NULL, -1, "is not HOST/PATH@sha256"},
        {PINS("2", "00ff", "host.test/o/shell@" DIGEST), NULL, -1, "version 1"},
        {"{", NULL, -1, "is not JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf found = {0};
        struct error err;
        int result = pins_find(span_of(cases[i].pins), &recipe, cases[i].mirror, &found, &err);
        ck_assert_int_eq(result, cases[i].result);
        assert_contains(result == 0 ? buf_str(&found) : err.text, cases[i].text);
    }
}

TEST(the_recipe_covers_its_nix_files_and_leaves_the_pins_out) {
    struct recipe shell;
    struct error err;
    ck_assert_int_eq(recipe_open("shell", &shell, &err), 0);
    ck_assert(recipe_includes(&shell, asset_find("flake.lock")));
    ck_assert(recipe_includes(&shell, asset_find("nix/images/mk-image.nix")));
    ck_assert(!recipe_includes(&shell, asset_find("images/pins.json")));
}

TEST(a_failed_pull_is_told_by_its_words) {
    ck_assert_int_eq(pull_error_kind("manifest verification failed for digest"), ERROR_TAMPERED);
    ck_assert_int_eq(pull_error_kind("pull access denied for a, or not found"), ERROR_DENIED);
    ck_assert_int_eq(pull_error_kind("error from registry: You have reached your pull rate limit"),
                     ERROR_DENIED);
    ck_assert_int_eq(pull_error_kind("unexpected status from HEAD request: 429 Too Many Requests"),
                     ERROR_DENIED);
    ck_assert_int_eq(pull_error_kind("manifest for a not found: manifest unknown"),
                     ERROR_NOT_FOUND);
    ck_assert_int_eq(pull_error_kind("connect: connection refused"), ERROR_UNAVAILABLE);
    /* TLS that cannot be trusted has sent no content. */
    ck_assert_int_eq(pull_error_kind("tls: certificate verification failed"), ERROR_UNAVAILABLE);
}

static int header_for(const char *config, const char *host, struct buf *header, struct error *err) {
    AUTO_FREE char *path = text_format("%s/config.json", scratch_dir());
    ck_assert_int_eq(file_replace(path, span_of(config), 0600, err), 0);
    *strrchr(path, '/') = '\0';
    setenv("DOCKER_CONFIG", path, 1);
    buf_clear(header);
    return docker_login_header(host, header, err);
}

TEST(a_stored_login_goes_only_to_its_own_registry) {
    static const char config[] =
        "{\"auths\":{\"https://index.docker.io/v1/\":{\"auth\":\"dTpw\"},"
        "\"h.test\":{\"identitytoken\":\"t\"},\"bad.test\":{\"auth\":\"*\"}}}";
    AUTO_BUF struct buf header = {0};
    struct error err;
    ck_assert_int_eq(header_for(config, "docker.io", &header, &err), 1);
    /* {"username":"u","password":"p", */
    assert_contains(buf_str(&header), "X-Registry-Auth: eyJ1c2VybmFtZSI6InUiLCJwYXNzd29yZCI6InAi");
    ck_assert_int_eq(header_for(config, "h.test", &header, &err), 1);
    /* {"identitytoken":"t", */
    assert_contains(buf_str(&header), "eyJpZGVudGl0eXRva2VuIjoidCIs");
    ck_assert_int_eq(header_for(config, "h.test.evil", &header, &err), 0);
    ck_assert_int_eq(header_for(config, "h.test:5000", &header, &err), 0);
    ck_assert_int_eq(header_for(config, "bad.test", &header, &err), -1);
    ck_assert_int_eq(header_for("{\"credsStore\":\"../../bin/sh\"}", "h.test", &header, &err), -1);
    assert_contains(err.text, "is not installed");
}

TEST(a_login_over_the_limit_is_an_error) {
    static const char *const members[] = {"auth", "identitytoken"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        AUTO_FREE char *config =
            text_format("{\"auths\":{\"h.test\":{\"%s\":\"dTpw%0*d\"}}}", members[i], 65536, 0);
        AUTO_BUF struct buf header = {0};
        struct error err;
        ck_assert_int_eq(header_for(config, "h.test", &header, &err), -1);
        assert_contains(err.text, "is over 64 KiB");
    }
}

TEST(an_empty_docker_config_has_no_login) {
    AUTO_BUF struct buf header = {0};
    struct error err;
    ck_assert_int_eq(header_for("\n", "h.test", &header, &err), 0);
}
