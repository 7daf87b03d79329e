#include "ask/open_calls.h"

#include "ask/question.h"
#include "mcp/era.h"
#include "mcp/own_error.h"

#define INPUT_KEY MCP_OWN_MARK

static struct open_call *find(const struct open_calls *calls, size_t member, struct span value) {
    for (struct open_call *call = calls->newest; call != NULL; call = call->older)
        if (mcp_id_equal(mcp_id_view((const struct mcp_id *)((char *)call + member)), value))
            return call;
    return NULL;
}

struct open_call *open_calls_by_client_id(const struct open_calls *calls, struct span value) {
    return find(calls, offsetof(struct open_call, client_id), value);
}

struct open_call *open_calls_by_server_id(const struct open_calls *calls, struct span value) {
    return find(calls, offsetof(struct open_call, server_id), value);
}

struct open_call *open_calls_by_state(const struct open_calls *calls, struct span value) {
    return find(calls, offsetof(struct open_call, state), value);
}

static void take_clients_side(struct open_call *call, const struct mcp_message *request) {
    struct span meta = json_get(request->params, "_meta");
    call->client_id = mcp_id_keep(request->id);
    call->client_token = mcp_id_keep(json_get(meta, "progressToken"));
    call->shows_forms = question_can_be_shown(json_get(meta, MCP_META "clientCapabilities"));
}

struct open_call *open_calls_add(struct open_calls *calls, const struct mcp_message *request,
                                 struct span spare_id) {
    bool is_taken = open_calls_by_server_id(calls, request->id) != NULL;
    struct open_call *call = NEW(struct open_call);
    call->method = request->method;
    call->is_modern = mcp_is_modern(request);
    take_clients_side(call, request);
    call->server_id = mcp_id_keep(is_taken ? spare_id : request->id);
    call->server_token = call->client_token;
    call->older = calls->newest;
    calls->newest = call;
    calls->count++;
    return call;
}

void open_calls_remove(struct open_calls *calls, struct open_call *call) {
    struct open_call **link = &calls->newest;
    while (*link != call)
        link = &(*link)->older;
    *link = call->older;
    calls->count--;
    free(call->held);
    free(call->response);
    free(call);
}

bool open_call_is_parked(const struct open_call *call) {
    return mcp_id_view(&call->client_id).ptr == NULL;
}

bool open_calls_are_at_work(const struct open_calls *calls) {
    for (const struct open_call *call = calls->newest; call != NULL; call = call->older)
        if (call->response == NULL)
            return true;
    return false;
}

/* Sends the message with `wanted` in place of one of its values. If that is what it says already,
 * it goes as it came. */
static void send_with(const struct mcp_sink *sink, const struct mcp_message *message,
                      struct span value, struct mcp_id wanted) {
    AUTO_DRAFT struct mcp_draft draft = {.message = *message};
    AUTO_SPLICE struct splice splice = {.original = message->line};
    if (!mcp_id_equal(value, mcp_id_view(&wanted)))
        buf_add_str(splice_cut(&splice, value), wanted.text);
    (void)mcp_apply_edit(&draft, &splice, NULL); /* a message is far smaller than a buffer can be */
    mcp_send(sink, &draft.message);
}

void open_calls_forward(struct open_calls *calls, const struct open_call *call,
                        const struct mcp_message *request) {
    send_with(&calls->server, request, request->id, call->server_id);
}

void open_calls_park(struct open_calls *calls, struct open_call *call, struct span state,
                     struct span params, int64_t now) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    buf_printf(mcp_begin_result(&draft, mcp_id_view(&call->client_id)),
               "\"resultType\":\"input_required\",\"requestState\":%.*s,\"inputRequests\":{"
               "\"" INPUT_KEY "\":{\"method\":\"%s\",\"params\":{\"mode\":\"form\",%.*s}}}",
               SPAN_ARG(state), mcp_method_name(MCP_ELICIT), SPAN_ARG(params));
    call->client_id = call->client_token = (struct mcp_id){0};
    call->state = mcp_id_keep(state);
    call->parked_at = now;
    mcp_send(&calls->client, mcp_end(&draft));
}

struct span open_calls_resume(struct open_call *call, const struct mcp_message *repeat) {
    take_clients_side(call, repeat);
    call->state = (struct mcp_id){0};
    return json_get(json_get(repeat->params, "inputResponses"), INPUT_KEY);
}

void open_calls_answer(struct open_calls *calls, struct open_call *call,
                       const struct mcp_message *response) {
    if (!open_call_is_parked(call)) {
        send_with(&calls->client, response, response->id, call->client_id);
        open_calls_remove(calls, call);
    } else if (call->response == NULL) {
        call->response = mcp_message_copy(response);
    }
}

void open_calls_cancel(struct open_calls *calls, struct open_call *call,
                       const struct mcp_message *notice) {
    AUTO_DRAFT struct mcp_draft own = {0};
    struct mcp_id id = call->server_id;
    bool is_at_server = call->held == NULL && call->response == NULL;
    open_calls_remove(calls, call);
    if (notice == NULL) {
        json_build_put(mcp_begin_notification(&own, MCP_CANCELLED), "requestId", mcp_id_view(&id));
        notice = mcp_end(&own);
    }
    if (is_at_server)
        send_with(&calls->server, notice, mcp_cancelled_id(notice), id);
}

void open_calls_pass_progress(struct open_calls *calls, const struct mcp_message *progress) {
    struct span token = json_get(progress->params, "progressToken");
    const struct open_call *call = find(calls, offsetof(struct open_call, server_token), token);
    if (call == NULL)
        mcp_send(&calls->client, progress);
    else if (mcp_id_view(&call->client_token).ptr != NULL)
        send_with(&calls->client, progress, token, call->client_token);
}
