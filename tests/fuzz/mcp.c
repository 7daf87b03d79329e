/* Whatever a stream holds:
 *  - A second, lenient parser finds in each message the method that we do.
 *  - A copy, and an answer under the same id, are what a parser finds in their lines.
 *  - An unreadable line has no part to act on, and its refusal is JSON.
 *  - No error bears our mark once its imitations are labelled. */
#include "base/utf8.h"
#include "fuzz/second_reader.h"
#include "mcp/own_error.h"
#include "mcp/pending.h"
#include "mcp/reader.h"
#include "unit/mcp/as_parsed.h"

static void check_method(const struct mcp_message *message) {
    AUTO_JTREE cJSON *root = second_read(message->line);
    size_t count = 0;
    for (const cJSON *member = root->child; member != NULL; member = member->next) {
        if (!reads_as(member->string, "method"))
            continue;
        count++;
        require(cJSON_IsString(member));
        require(mcp_method_named(member->valuestring) == message->method);
    }
    require(count == (message->kind != MCP_RESPONSE));
}

static void check_unreadable(const struct mcp_message *message) {
    AUTO_DRAFT struct mcp_draft refusal = {0};
    require(message->method == MCP_UNKNOWN && message->id.ptr == NULL);
    require(message->params.ptr == NULL && message->result.ptr == NULL);
    mcp_write_refusal(&refusal, message, message->fault.why);
    require(utf8_is_valid(refusal.message.line) && mcp_error_is_own(refusal.message.error));
    cJSON_Delete(second_read(refusal.message.line));
}

static void check_request(struct mcp_pending *pending, const struct mcp_message *request) {
    AUTO_DRAFT struct mcp_draft answer = {0};
    bool is_open = mcp_pending_find(pending, request->id) != NULL;
    require((mcp_pending_add(pending, request->id, request->method, 1, NULL) == NULL) == is_open);
    require(is_as_parsed(mcp_write_result(&answer, request->id, span_of("{}"))));
    require(mcp_id_equal(answer.message.id, mcp_pending_find(pending, request->id)->id));
}

static void check_response(const struct mcp_message *response) {
    AUTO_DRAFT struct mcp_draft labelled = {.message = *response};
    AUTO_SPLICE struct splice splice = {.original = response->line};
    mcp_label_imitations(&splice, response);
    require(mcp_apply_edit(&labelled, &splice, NULL) == 0);
    require(!mcp_error_is_own(labelled.message.error));
}

static void check(struct mcp_pending *pending, const struct mcp_message *original) {
    AUTO_FREE struct mcp_message *message = mcp_message_copy(original);
    if (message->kind == MCP_UNREADABLE) {
        check_unreadable(message);
        free(mcp_pending_take_resembling(pending, message->fault.id));
        return;
    }
    require(is_as_parsed(message));
    check_method(message);
    free(mcp_pending_take(pending, mcp_cancelled_id(message)));
    if (message->kind == MCP_REQUEST)
        check_request(pending, message);
    if (message->kind == MCP_RESPONSE) {
        check_response(message);
        free(mcp_pending_take_resembling(pending, message->id));
    }
}

FUZZ(input) {
    static const enum mcp_bad_utf8 rules[] = {MCP_UTF8_PASS, MCP_UTF8_MEND, MCP_UTF8_REFUSE};
    enum mcp_bad_utf8 rule = rules[input.len % COUNT_OF(rules)];
    AUTO(mcp_reader_free) struct mcp_reader reader = {.max_bytes = 400, .bad_utf8 = rule};
    AUTO(mcp_pending_free) struct mcp_pending pending = {0};
    size_t half = input.len / 2;
    struct span pieces[] = {span_head(input, half), span_skip(input, half), span_of("\n")};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        for (struct mcp_message message; mcp_read(&reader, &pieces[i], &message);) {
            require(rule != MCP_UTF8_MEND || utf8_is_valid(message.line));
            check(&pending, &message);
        }
    }
}
