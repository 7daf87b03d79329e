/* The first line is a Content-Type; the rest is the body. */
#include "base/text.h"
#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "servers/fetch/charset.h"
#include "servers/fetch/content.h"

FUZZ(input) {
    AUTO_BUF struct buf type = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf page = {0};
    struct error err;
    struct span line = SPAN_NONE;
    text_split(&input, '\n', &line);
    buf_add_span(&type, line);
    fetch_decode(input, buf_str(&type), fetch_classify(buf_str(&type), input) != FETCH_TEXT, &text);
    require(utf8_is_valid(buf_view(&text)));
    fetch_put_page(&page, buf_view(&text), line.len % 7, 1 + line.len, &err);
    require(utf8_is_valid(buf_view(&page)));
}
