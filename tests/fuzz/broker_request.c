/* A box's requests. Whatever it sends, the origin gets only well-formed requests for its own host
 * that the rule allows, with the key nowhere but in Authorization. A '$' is the placeholder. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "unit/broker/rig.h"

static void check_head(const struct http_head *head) {
    require(span_is(http_header(head, "Host"), "api.test"));
    require(span_starts(head->target, "/") && !span_contains(head->target, KEY));
    const char *query = span_find(head->target, '?');
    struct span path = query != NULL ? span_between(head->target.ptr, query) : head->target;
    require(!span_contains(path, "/../") && (span_starts(path, "/v") || span_starts(path, "/%76")));
    for (size_t i = 0; i < head->header_count; i++)
        require(text_is_in_any_case(head->headers[i].name, "Authorization") ||
                !span_contains(head->headers[i].value, KEY));
}

FUZZ(input) {
    if (input.len == 0 || span_contains(input, KEY))
        return;
    AUTO_RIG struct rig rig = {0};
    rig_open(&rig, "K=api.test", "* api.test/v*/**");
    rig_from_box(&rig, span_skip(input, 1), 1 + (unsigned char)input.ptr[0]);
    for (int i = 0; i < 8 && rig.conversation.turn.awaits_reply; i++)
        rig_from_origin(&rig, span_of("HTTP/1.1 204 No Content\r\n\r\n"), SIZE_MAX);
    require(!span_contains(buf_view(&rig.conversation.to_box), KEY));
    require(!span_contains(buf_view(&rig.logged), KEY) &&
            !span_contains(buf_view(&rig.troubles), KEY));

    AUTO_HTTP_PARSER struct http_parser origin = {.max_head_bytes = 2 * HTTP_HEAD_MAX_BYTES};
    struct span sent = buf_view(&rig.conversation.to_origin);
    struct span piece;
    for (enum http_event event; (event = http_parse(&origin, &sent, &piece)) != HTTP_MORE;) {
        if (event == HTTP_FAULT) {
            require(origin.fault.status == 431); /* we add a header or two */
            return;
        }
        if (event == HTTP_HEAD)
            check_head(&origin.head);
        require(!span_contains(piece, KEY));
    }
}
