/* JSON is written with ' for ". */
#include "relay/csp.h"

#include "base/json.h"
#include "relay/origin.h"
#include "unit/typed.h"
#include "unit/unit.h"

static void swap(struct buf *text, char from, char to) {
    for (size_t i = 0; i < text->len; i++)
        if (text->data[i] == from)
            text->data[i] = to;
}

/* `json` becomes what the client would get. */
static void narrow(const struct spec *spec, struct buf *json, struct strv *warnings) {
    AUTO_BUF struct buf given = *json;
    *json = (struct buf){0};
    swap(&given, '\'', '"');
    AUTO_SPLICE struct splice splice = {0};
    struct span text;
    struct error err;
    ck_assert_int_eq(json_parse(buf_view(&given), &splice.original, &err), 0);
    csp_narrow(spec, &splice, splice.original, SPAN_NONE, warnings);
    ck_assert_int_eq(splice_finish(&splice, &text, &err), 0);
    ck_assert_int_eq(json_parse(text, &text, &err), 0);
    buf_add_span(json, text);
    swap(json, '"', '\'');
}

#define PAGE "{'contents':[{'_meta':{'ui':{'csp':{'connectDomains':[%s]}}}}]}"

static void assert_narrowed(const char *line, const char *given, const char *left) {
    AUTO_SPEC struct spec spec = spec_of(line);
    AUTO_BUF struct buf json = {0};
    AUTO_BUF struct buf expected = {0};
    buf_printf(&json, PAGE, given);
    buf_printf(&expected, PAGE, left);
    narrow(&spec, &json, NULL);
    assert_span(buf_view(&json), expected.data);
}

TEST(a_page_keeps_what_its_box_may_reach) {
    const char *fine = "'https://a.example' , 'wss://A.example:443/v1/','a.example','data:'";
    assert_narrowed("shell --allow-host a.example", fine, fine);
    assert_narrowed("shell --network public", fine, fine);
    assert_narrowed("shell", fine, "'data:'");
    assert_narrowed("shell --network bridge", "'*'", "'*'");
    assert_narrowed("shell --allow-host a.example:8443",
                    "'https://a.example','https://a.example:8443'", "'https://a.example:8443'");
    assert_narrowed("shell --allow-host host.internal:3000",
                    "'http://localhost:3000','ws://127.0.0.1:3000','http://localhost:22',"
                    "'http://host.internal:3000'",
                    "'http://localhost:3000','ws://127.0.0.1:3000'");
}

TEST(a_wildcard_shrinks_to_the_allowed_hosts_under_it) {
    const char *line =
        "shell --allow-host t.a.example --allow-host *.b.example --allow-host xa.example";
    assert_narrowed(line, "'https://*.a.example/p'", "'https://t.a.example/p'");
    assert_narrowed(line, "'https://*.c.b.example','https://b.example'", "'https://*.c.b.example'");
    assert_narrowed(line, "'https://*'",
                    "'https://t.a.example','https://*.b.example','https://xa.example'");
}

TEST(the_public_network_leaves_out_this_machine_and_its_neighbours) {
    assert_narrowed("shell --network public",
                    "'*','https:','https://*','http://localhost','http://*.localhost','http://nas',"
                    "'http://*.local','http://192.0.2.1','http://[::1]','https://a.example:*',"
                    "'https://a.example:22','ftp://a.example'",
                    "");
}

TEST(one_item_cannot_hold_another_source) {
    assert_narrowed("shell --allow-host a.example",
                    "'https://a.example b.example','https://a.example/ *','a.example/;img-src',"
                    "'https://a.example/,b','https://a.example@b.example','a.example\\u0000',"
                    "'https://a.example/\\n',['https://a.example'],7",
                    "");
}

TEST(a_policy_is_found_wherever_and_however_a_client_could_read_it) {
    static const char *const cases[] = {
        "{'resources':[{'_meta':{'ui':{'csp':{'frameDomains':['b.example']}}}}]}",
        "{'content':[{'resource':{'_meta':{'ui':{'csp':{'newDomains':['b.example']}}}}}]}",
        "{'messages':[{'content':{'resource':{'_meta':{'ui/csp':{'x':['b.example']}}}}}]}",
        "{'tools':[{'_meta':{'openai/widgetCSP':{'connect_domains':['b.example']}}}]}",
        "{'Contents':[{'meta':{'UI':{'csp':{},'\\u0063sp':{'x':[],'x':['b.example']}}}}]}",
        "{'_meta':{'ui':{'csp':{'connectDomains':'b.example'}}}}",
        "{'_meta':{'ui':{'csp':'connect-src b.example'}}}",
    };
    AUTO_SPEC struct spec spec = spec_of("shell");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf json = {0};
        buf_add_str(&json, cases[i]);
        narrow(&spec, &json, NULL);
        ck_assert_msg(strstr(json.data, "b.example") == NULL, "%s", json.data);
    }
    AUTO_BUF struct buf data = {0};
    buf_add_str(&data, "{'structuredContent':{'_meta':{'ui':{'csp':{'x':['b.example']}}}}}");
    narrow(&spec, &data, NULL);
    assert_contains(data.data, "b.example");
}

TEST(a_cut_names_the_flag_that_undoes_it) {
    AUTO_SPEC struct spec spec = spec_of("shell");
    AUTO_BUF struct buf json = {0};
    AUTO_STRV struct strv warnings = {0};
    buf_printf(&json, PAGE, "'https://*.a.example','https://*.a.example','http://localhost:3000'");
    narrow(&spec, &json, &warnings);
    ck_assert_uint_eq(warnings.len, 2);
    assert_contains(warnings.items[0], "add --allow-host '*.a.example'");
    assert_contains(warnings.items[1], "add --allow-host host.internal:3000");
}

TEST(an_origin_that_is_read_is_exactly_its_parts) {
    static const char *const pieces[] = {"https://", "ws://", "*.", "a", ".b", ".b", ":8",
                                         ":",        "/",     "/p", " ", ";",  "@",  "*"};
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++) {
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf again = {0};
        struct origin origin;
        for (size_t left = 1 + random_below(5); left > 0; left--)
            buf_add_str(&text, random_item(pieces));
        if (!origin_parse(buf_view(&text), &origin))
            continue;
        accepted++;
        const char *wildcard = origin.host[0] == '\0' ? "*" : origin.subdomains ? "*." : "";
        buf_printf(&again, "%.*s%s%s%.*s", SPAN_ARG(origin.scheme), wildcard, origin.host,
                   SPAN_ARG(origin.tail));
        assert_span(buf_view(&again), text.data);
        ck_assert(strpbrk(text.data, " ;") == NULL);
    }
    ck_assert_uint_gt(accepted, 500);
}
