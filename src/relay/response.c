#include "relay/response.h"

#include "relay/csp.h"
#include "relay/outcome.h"
#include "relay/roots.h"
#include "relay/tool_policy.h"

void response_free(struct response *response) {
    for (size_t i = 0; i < response->edits; i++)
        splice_free(&response->splices[i]);
    strv_free(&response->warnings);
}

static struct splice *begin_edit(struct response *response) {
    struct splice *splice = &response->splices[response->edits++];
    splice->original = response->message.line;
    return splice;
}

/* The message becomes what the last edit has made of it. */
static int end_edit(struct response *response, struct error *err) {
    struct splice *splice = &response->splices[response->edits - 1];
    struct span text;
    if (splice_finish(splice, &text, err) < 0)
        return -1;
    return !splice->changed || message_parse(text, &response->message, err) == 0 ? 0 : -1;
}

static int hold_to_lock(struct relay *relay, struct response *response, struct error *err) {
    if (response->kind == REQUEST_TOOL_CALL)
        return 0;
    if (lock_filter_vet(&relay->lock_filter, begin_edit(response), response->message.result, err) <
        0)
        return -1;
    return end_edit(response, err);
}

static int narrow_apps(struct relay *relay, struct response *response, struct error *err) {
    csp_narrow(relay->spec, begin_edit(response), response->message.result, &response->warnings);
    return end_edit(response, err);
}

static int label_failure(struct response *response, struct error *err) {
    if (!outcome_is_failure(response->outcome))
        return 0;
    outcome_label_lookalikes(begin_edit(response), &response->message);
    return end_edit(response, err);
}

/* Tools are filtered in the answer to any request but a tool call, whatever was asked for. */
static int filter_and_redact(struct relay *relay, struct response *response, struct span *text,
                             struct error *err) {
    const struct message *message = &response->message;
    struct splice *splice = begin_edit(response);
    bool filters_tools =
        response->kind != REQUEST_TOOL_CALL && tool_policy_lists_tools(message->result);
    if (tool_policy_redact_message(relay->spec, relay->redactor, splice, message, filters_tools,
                                   err) < 0)
        return -1;
    return splice_finish(splice, text, err);
}

int response_edit_for_client(struct relay *relay, struct response *response, struct span *text,
                             struct error *err) {
    if (response->kind == REQUEST_TOOL_LIST && response->message.result.ptr != NULL)
        rule_check_take_page(&relay->rule_check, relay->spec, response->message.result,
                             &response->warnings);
    if (hold_to_lock(relay, response, err) < 0)
        return -1;
    if (narrow_apps(relay, response, err) < 0)
        return -1;
    if (label_failure(response, err) < 0)
        return -1;
    return filter_and_redact(relay, response, text, err);
}

int response_edit_for_server(struct relay *relay, struct response *response, struct span *text,
                             struct error *err) {
    struct splice *splice = begin_edit(response);
    if (response->kind == REQUEST_ROOTS)
        roots_translate(splice, response->message.result, relay->spec, relay->mounts);
    return splice_finish(splice, text, err);
}
