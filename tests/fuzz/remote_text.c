/* What a remote server or an issuer chooses: a challenge, a URL, a login's answer, and a list of
 * tools. None may give us a header that it has not asked for by the rules. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "http/head.h"
#include "oauth/challenge.h"
#include "oauth/login.h"
#include "remote/mirror.h"

static void read_url(struct span text) {
    AUTO_URL struct url url = {0};
    AUTO_URL struct url again = {0};
    if (url_parse(text, NULL, &url, NULL) < 0)
        return;
    require(url_parse(span_of(url.text), NULL, &again, NULL) == 0);
    require(url_same_origin(&url, &again));
}

/* The first line lists tools, and the second calls one. */
static void mirror_call(struct span text) {
    AUTO(mirror_free) struct mirror mirror = {0};
    AUTO_DRAFT struct mcp_draft list = {0};
    AUTO_STRV struct strv dropped = {0};
    AUTO_BUF struct buf headers = {0};
    struct mcp_message call;
    struct span line;
    if (!text_split(&text, '\n', &line) || mcp_parse(line, &list.message, NULL) != 0 ||
        mcp_parse(text_trim(text), &call, NULL) != 0)
        return;
    mirror_learn(&mirror, &list, &dropped);
    mirror_put_headers(&mirror, &call, &headers);
    struct http_header header;
    for (struct span rest = buf_view(&headers); text_split(&rest, '\n', &line);)
        require(http_header_parse(line, &header) && span_starts(header.name, "Mcp-"));
}

FUZZ(input) {
    AUTO_CHALLENGE struct challenge challenge = {0};
    AUTO_BUF struct buf code = {0};
    challenge_parse(input, &challenge);
    require(http_is_value(buf_view(&challenge.scope)));
    read_url(input);
    if (login_read_answer(input, "https://id.test", false, &code, NULL) == 0)
        require(code.len > 0 && strlen(buf_str(&code)) == code.len);
    mirror_call(input);
}
