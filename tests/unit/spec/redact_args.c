#include "spec/redact_args.h"

#include "unit/unit.h"

static void assert_redacted(const char *previous, const char *argument, const char *expected) {
    AUTO_BUF struct buf once = {0};
    AUTO_BUF struct buf twice = {0};
    redact_argument(previous, argument, &once, NULL);
    assert_span(buf_view(&once), expected);
    redact_argument(previous, expected, &twice, NULL);
    assert_span(buf_view(&twice), expected);
}

/* PW stands for the credential. */
static const char *const shapes[][2] = {
    {NULL, "postgres://app:PW@db.example:5432/shop?sslmode=require"},
    {NULL, "--url=mongodb+srv://app:PW@a.example/x"},
    {NULL, "redis://:PW@cache"},
    {NULL, "mysql://me@corp:PW@db/x"},
    {NULL, "https://PW@sentry.example/1"},
    {NULL, "app:PW@tcp(db:3306)/shop"},
    {NULL, "jdbc:oracle:thin:scott/PW@db:1521/x"},
    {NULL, "jdbc:sqlserver://db:1433;user=sa;password=PW;encrypt=true"},
    {NULL, "Server=db; User Id=sa; Password=PW; Database=x"},
    {NULL, "Driver={x};Pwd={PW};Uid=a"},
    {NULL, "host=db password='PW' user=a"},
    {NULL, "https://api.example/mcp?a=1&api_key=PW&b=2"},
    {NULL, "https://a.example/blob?sv=1&sig=PW"},
    {NULL, "--token=PW"},
    {NULL, "--figmaApiKey=PW"},
    {NULL, "-Ddb.password=PW"},
    {NULL, "--header=X-Api-Key: PW"},
    {"--password", "PW"},
    {"--access-token", "PW"},
    {"-u", "me:PW"},
    {"--header", "Authorization: Bearer PW"},
    {"--header", "Authorization:PW"},
    {"--oauth", "Bearer PW"},
    {"--config", "{\"a\":1,\"auth\":{\"apiKey\": \"PW\"},\"b\":2}"},
    {"--config", "\"{\\\"apiKey\\\":\\\"PW\"}\""},
    {"-c", "TOKEN=PW exec tool --password \"PW\" -v"},
    {"-c", "curl -H 'Cookie: PW' -u me:PW https://a.example"},
};

static void fill_in(const char *shape, const char *value, struct buf *out) {
    for (struct span rest = span_of(shape); rest.len > 0;) {
        bool is_gap = span_starts(rest, "PW");
        buf_add_span(out, is_gap ? span_of(value) : span_head(rest, 1));
        rest = span_skip(rest, is_gap ? 2 : 1);
    }
}

TEST(any_credential_in_any_known_shape_is_masked_and_nothing_else) {
    static const char *const parts[] = {"x", "7", "Q", "-", "_", ".", "%40", "+", "=", "!", "é"};
    for (int i = 0; i < 3000; i++) {
        const char *const *shape = random_item(shapes);
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf argument = {0};
        AUTO_BUF struct buf expected = {0};
        buf_add_char(&value, 'z');
        for (size_t left = random_below(12); left > 0; left--)
            buf_add_str(&value, random_item(parts));
        fill_in(shape[1], value.data, &argument);
        fill_in(shape[1], REDACTED, &expected);
        assert_redacted(shape[0], argument.data, expected.data);
    }
}

TEST(a_password_may_hold_what_should_have_been_escaped) {
    assert_redacted(NULL, "pg://u:a/b#c?d@db/x?by=a@b", "pg://u:[masked]@db/x?by=a@b");
    assert_redacted(NULL, "pg://u:p@ss:w@db/x", "pg://u:[masked]@db/x");
    assert_redacted(NULL, "pg://u:1234@db", "pg://u:[masked]@db");
    assert_redacted(NULL, "--password=two words; \"more\"", "--password=[masked]");
    assert_redacted("--password", "-dash first", "[masked]");
    assert_redacted(NULL, "ghp_0000000000000000000000", "[masked]");
}

TEST(what_only_looks_like_one_stays) {
    static const char *const cases[][2] = {
        {NULL, "postgres://app@db:5432/shop"},
        {NULL, "http://registry:4873/@scope/name"},
        {NULL, "http://[::1]:80/@x"},
        {NULL, "http://auth:8080/keys"},
        {NULL, "npm:some-key@1.2"},
        {NULL, "--max-tokens=100"},
        {NULL, "--auth=false"},
        {NULL, "--token=[secret:TOKEN]"},
        {NULL, "cmd:gh auth token"},
        {"--token-file", "/run/token"},
        {"--no-auth", "/workspace"},
        {"--token", "--verbose"},
        {"--token=x", "/workspace"},
        {"-u", "1000:1000"},
        {"token", "list"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_redacted(cases[i][0], cases[i][1], cases[i][1]);
}

TEST(a_found_credential_is_masked_in_free_text) {
    AUTO_STRV struct strv found = {0};
    AUTO_BUF struct buf out = {0};
    redact_argument(NULL, "pg://u:hunter2@db?key=a", &out, &found);
    buf_clear(&out);
    redact_known(&found, span_of("bad password hunter2 at db"), &out);
    assert_span(buf_view(&out), "bad password [masked] at db");
}
