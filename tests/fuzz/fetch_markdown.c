#include <setjmp.h>

#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "servers/fetch/page.h"

static jmp_buf *while_parsing;

/* Gumbo's assertions fail on some input. The server survives that (see convert_html.h), and this
 * target is about what follows the parser. */
_Noreturn void __assert_fail(const char *test, const char *file, unsigned line, const char *name);
_Noreturn void __assert_fail(const char *test, const char *file, unsigned line, const char *name) {
    (void)test, (void)file, (void)line, (void)name;
    require(while_parsing != NULL);
    longjmp(*while_parsing, 1);
}

static bool parse(struct fetch_html *html, struct span text) {
    static jmp_buf escape;
    struct error err;
    while_parsing = &escape;
    if (setjmp(escape) == 0)
        fetch_html_parse(html, text, &err);
    while_parsing = NULL;
    return html->root != NULL;
}

FUZZ(input) {
    AUTO(fetch_html_free) struct fetch_html html = {0};
    AUTO_BUF struct buf out = {0};
    struct error err;
    if (parse(&html, input) && fetch_markdown(&html, "http://a.test/b/c", &out, &err) == 0)
        require(utf8_is_valid(buf_view(&out)) || !utf8_is_valid(input));
}
