/* The first line is a URL; the rest is its robots.txt. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "servers/fetch/robots.h"
#include "servers/fetch/url.h"

FUZZ(input) {
    AUTO_BUF struct buf text = {0};
    AUTO_URL struct fetch_url url = {0};
    struct error err;
    struct span line = SPAN_NONE;
    text_split(&input, '\n', &line);
    buf_add_span(&text, line);
    if (fetch_url_parse(&url, buf_str(&text), "http://a.test/", &err) < 0)
        return;
    require(span_starts(span_of(url.text), "http"));
    fetch_robots_check(input, "Bot/1.0", url.target, &err);
    require(fetch_robots_check(input, "Bot/1.0", "/robots.txt", &err) == 0);
}
