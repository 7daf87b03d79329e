/* An HTTP request through the endpoint's checks. What they let pass is one line, and one message.
 */
#include "endpoint/hosts.h"
#include "endpoint/post.h"
#include "fuzz/fuzz.h"
#include "http/parser.h"

FUZZ(input) {
    AUTO_HTTP_PARSER struct http_parser parser = {0};
    AUTO_BUF struct buf body = {0};
    AUTO_POST struct post post = {0};
    struct span piece;
    if (http_parse(&parser, &input, &piece) != HTTP_HEAD)
        return;
    (void)host_is_ours(&(struct endpoint_options){0}, NULL, &parser.head);
    (void)origin_is_ours(&(struct endpoint_options){0}, &parser.head);
    buf_add_span(&body, input);
    bool is_taken = post_read(&post, &parser.head, &body);
    struct span line = is_taken ? post.message.line : post.refusal.message.line;
    struct mcp_message again;
    require(span_find(line, '\n') == NULL && mcp_parse(line, &again, NULL) == 0);
    if (is_taken)
        (void)post_progress_token(&post.message, &piece, NULL);
}
