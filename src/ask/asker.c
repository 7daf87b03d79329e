#include "ask/asker.h"

#include <stdio.h>

#include "base/canonical.h"
#include "base/text.h"
#include "mcp/era.h"
#include "mcp/own_error.h"
#include "relay/outcome.h"
#include "relay/tool_policy.h"

/* Only a new call renews it, so a server cannot. The official client gives up on a call after ten
 * rounds of questions. */
#define HOST_QUESTIONS_PER_CALL 6
#define WAITING_CALLS_MAX 32 /* held or parked; each may keep a whole message */
#define PARKED_LIMIT_MS ((int64_t)10 * 60 * 1000)

struct asker {
    struct asker_options options;
    struct open_calls calls;
    struct inquiry inquiry;
    unsigned host_questions; /* since the client's last call */
    /* Calls that were allowed once, and that the server answered with questions of its own. Each
     * may be repeated without another question of ours. */
    struct digest unfinished[WAITING_CALLS_MAX];
    size_t unfinished_count;
};

static size_t count_waiting(const struct asker *asker) {
    size_t count = 0;
    for (const struct open_call *call = asker->calls.newest; call != NULL; call = call->older)
        count += call->held != NULL || open_call_is_parked(call);
    return count;
}

static void note_end_of_calls(struct asker *asker) {
    if (!open_calls_are_at_work(&asker->calls))
        asker->options.hooks->calls_ended(asker->options.context);
}

/* Tools. */

/* Empty if the arguments have no canonical form. */
static struct digest digest_of_call(const struct mcp_message *request) {
    AUTO_BUF struct buf text = {0};
    struct span arguments = json_get(request->params, "arguments");
    if (canonical_put(&text, json_get(request->params, "name"), NULL) < 0)
        return (struct digest){0};
    if (arguments.ptr != NULL && canonical_put(&text, arguments, NULL) < 0)
        return (struct digest){0};
    return sha256_of(buf_view(&text));
}

/* Whether the request repeats one of `unfinished`, which it then uses up. */
static bool continues_approved_call(struct asker *asker, struct open_call *call,
                                    const struct mcp_message *request) {
    if (!mcp_is_repeat(request))
        return false;
    struct digest digest = digest_of_call(request);
    for (size_t i = 0; digest.hex[0] != '\0' && i < WAITING_CALLS_MAX; i++) {
        if (strcmp(asker->unfinished[i].hex, digest.hex) == 0) {
            asker->unfinished[i] = (struct digest){0};
            call->approved = digest;
            return true;
        }
    }
    return false;
}

/* Makes the held call, or fails it. Either may remove the call. */
static void settle_call(struct asker *asker, struct open_call *call,
                        const struct question *question, enum reply reply) {
    AUTO_FREE struct mcp_message *request = call->held;
    call->held = NULL;
    if (reply == REPLY_ONCE)
        call->approved = digest_of_call(request);
    if (reply_allows(reply)) {
        open_calls_forward(&asker->calls, call, request);
        return;
    }
    AUTO_BUF struct buf why = {0};
    AUTO_DRAFT struct mcp_draft failure = {0};
    reply_put_refusal(&why, asker->options.spec, question, reply);
    asker->options.hooks->refused(asker->options.context, question->name, buf_str(&why));
    AUTO_FREE char *text =
        text_format("the tool %s was not called: %s", question->name, buf_str(&why));
    open_calls_answer(&asker->calls, call, tool_policy_write_failure(&failure, request, text));
}

static void seek_consent(struct asker *asker, struct open_call *call,
                         const struct mcp_message *request, const char *tool) {
    const struct asker_options *options = &asker->options;
    struct question question = {.subject = SUBJECT_TOOL};
    snprintf(question.name, sizeof question.name, "%s", tool);
    enum reply reply = options->hooks->look_up_tool(options->context, tool);
    bool is_stored = reply != REPLY_PENDING;
    if (!is_stored && !inquiry_can_ask(&asker->inquiry, call))
        reply = REPLY_CANNOT_ASK;
    else if (!is_stored && count_waiting(asker) >= WAITING_CALLS_MAX)
        reply = REPLY_TOO_MANY;
    call->held = mcp_message_copy(request);
    if (reply == REPLY_PENDING) {
        inquiry_add(&asker->inquiry, &question, call);
        return;
    }
    options->hooks->decided(options->context, &question, reply, is_stored);
    settle_call(asker, call, &question, reply);
}

/* The client's messages. */

static void begin_call(struct asker *asker, const struct mcp_message *request) {
    struct verdict verdict;
    struct mcp_id spare_id = mcp_id_of(-(int64_t)++asker->inquiry.last_number);
    struct open_call *call = open_calls_add(&asker->calls, request, mcp_id_view(&spare_id));
    if (mcp_method_is(request->method, MCP_MAY_ASK) && !mcp_is_repeat(request)) {
        asker->host_questions = 0;
        asker->options.hooks->call_begins(asker->options.context);
    }
    if (tool_policy_needs_consent(asker->options.spec, request, &verdict) &&
        !continues_approved_call(asker, call, request))
        seek_consent(asker, call, request, verdict.tool);
    else
        open_calls_forward(&asker->calls, call, request);
}

/* What the person has seen of a held call is all that they can allow. */
static bool is_repeat_of(const struct open_call *call, const struct mcp_message *repeat) {
    if (call->method != repeat->method || call->held == NULL)
        return call->method == repeat->method;
    return strcmp(digest_of_call(call->held).hex, digest_of_call(repeat).hex) == 0;
}

static void take_repeat(struct asker *asker, const struct mcp_message *repeat, struct span state) {
    struct open_call *call = open_calls_by_state(&asker->calls, state);
    if (call == NULL || !is_repeat_of(call, repeat)) {
        mcp_send_own_error(&asker->options.client, repeat->id, MCP_INVALID_PARAMS,
                           "this requestState is of another call, or of one that has ended; make "
                           "the call anew");
        return;
    }
    enum reply reply = reply_read(open_calls_resume(call, repeat));
    if (call->response != NULL)
        open_calls_answer(&asker->calls, call, call->response);
    inquiry_answer(&asker->inquiry, state, reply);
}

static void take_request(struct asker *asker, const struct mcp_message *request) {
    const struct mcp_sink *client = &asker->options.client;
    struct span state = json_get(request->params, "requestState");
    bool is_followed = mcp_method_is(request->method, MCP_MAY_ASK) ||
                       open_calls_by_server_id(&asker->calls, request->id) != NULL;
    if (open_calls_by_client_id(&asker->calls, request->id) != NULL)
        mcp_send_own_error(client, request->id, MCP_INVALID_REQUEST,
                           "a request with this id is still open");
    else if (inquiry_owns_id(&asker->inquiry, state))
        take_repeat(asker, request, state);
    else if (!is_followed)
        mcp_send(&asker->options.server, request);
    else if (asker->calls.count == OPEN_CALLS_MAX)
        mcp_send_own_error(client, request->id, MCP_INTERNAL_ERROR,
                           "too many calls are open; wait for some to end");
    else
        begin_call(asker, request);
}

static void cancel_call(struct asker *asker, struct open_call *call,
                        const struct mcp_message *notice) {
    if (call->held == NULL) {
        open_calls_cancel(&asker->calls, call, notice);
    } else {
        call->client_id = (struct mcp_id){0}; /* so its failure is not sent */
        inquiry_withdraw(&asker->inquiry, call);
        open_calls_remove(&asker->calls, call);
    }
    note_end_of_calls(asker);
}

static void take_notification(struct asker *asker, const struct mcp_message *message) {
    struct span id = mcp_cancelled_id(message);
    struct open_call *call = open_calls_by_client_id(&asker->calls, id);
    if (call != NULL)
        cancel_call(asker, call, message);
    else if (open_calls_by_server_id(&asker->calls, id) == NULL)
        mcp_send(&asker->options.server, message);
}

static void take_response(struct asker *asker, const struct mcp_message *response) {
    if (!inquiry_owns_id(&asker->inquiry, response->id))
        mcp_send(&asker->options.server, response);
    else if (response->error.ptr != NULL)
        inquiry_answer(&asker->inquiry, response->id, REPLY_CANNOT_ASK);
    else
        inquiry_answer(&asker->inquiry, response->id, reply_read(response->result));
}

void asker_from_client(struct asker *asker, const struct mcp_message *message) {
    if (message->kind == MCP_REQUEST || message->kind == MCP_NOTIFICATION)
        inquiry_hear_client(&asker->inquiry, message);
    if (message->kind == MCP_REQUEST)
        take_request(asker, message);
    else if (message->kind == MCP_NOTIFICATION)
        take_notification(asker, message);
    else if (message->kind == MCP_RESPONSE)
        take_response(asker, message);
    else
        mcp_send(&asker->options.server, message);
    inquiry_advance(&asker->inquiry);
}

/* The server's messages. */

static void take_result(struct asker *asker, struct open_call *call,
                        const struct mcp_message *response) {
    bool goes_on = call->is_modern && outcome_of(response) == OUTCOME_INPUT_REQUIRED;
    if (goes_on && call->approved.hex[0] != '\0')
        asker->unfinished[asker->unfinished_count++ % WAITING_CALLS_MAX] = call->approved;
    open_calls_answer(&asker->calls, call, response);
    if (!goes_on)
        note_end_of_calls(asker);
}

void asker_from_server(struct asker *asker, const struct mcp_message *message) {
    struct open_call *call =
        message->kind == MCP_RESPONSE ? open_calls_by_server_id(&asker->calls, message->id) : NULL;
    if (call != NULL && call->held == NULL)
        take_result(asker, call, message);
    else if (message->method == MCP_PROGRESS)
        open_calls_pass_progress(&asker->calls, message);
    else
        mcp_send(&asker->options.client, message);
}

/* The owner's calls. */

void asker_handshake_is_over(struct asker *asker) {
    asker->inquiry.takes_requests = true;
}

enum reply asker_ask_about_host(struct asker *asker, const struct question *question) {
    if (!inquiry_can_ask(&asker->inquiry, NULL))
        return REPLY_CANNOT_ASK;
    if (asker->host_questions == HOST_QUESTIONS_PER_CALL ||
        count_waiting(asker) >= WAITING_CALLS_MAX)
        return REPLY_TOO_MANY;
    asker->host_questions++;
    inquiry_add(&asker->inquiry, question, NULL);
    return REPLY_PENDING;
}

bool asker_has_calls(const struct asker *asker) {
    return open_calls_are_at_work(&asker->calls);
}

static struct open_call *find_abandoned(const struct asker *asker) {
    int64_t oldest_kept = asker->options.now_ms() - asker->options.limit_ms - PARKED_LIMIT_MS;
    for (struct open_call *call = asker->calls.newest; call != NULL; call = call->older)
        if (open_call_is_parked(call) &&
            (call->parked_at < oldest_kept || asker->inquiry.is_closed))
            return call;
    return NULL;
}

void asker_tick(struct asker *asker) {
    inquiry_tick(&asker->inquiry);
    for (struct open_call *call; (call = find_abandoned(asker)) != NULL;)
        cancel_call(asker, call, NULL);
    inquiry_advance(&asker->inquiry);
}

void asker_withdraw(struct asker *asker) {
    inquiry_withdraw_all(&asker->inquiry);
}

void asker_close(struct asker *asker) {
    asker->inquiry.is_closed = true;
    asker_withdraw(asker);
}

static void on_sent(void *context, const struct question *question) {
    const struct asker_options *options = &((struct asker *)context)->options;
    options->hooks->asked(options->context, question);
}

static void on_ended(void *context, const struct open_question *open, enum reply reply) {
    struct asker *asker = context;
    asker->options.hooks->decided(asker->options.context, &open->question, reply, false);
    if (open->call != NULL)
        settle_call(asker, open->call, &open->question, reply);
}

struct asker *asker_new(const struct asker_options *options) {
    struct asker *asker = NEW(struct asker);
    AUTO_BUF struct buf secret = {0};
    asker->options = *options;
    asker->calls = (struct open_calls){.client = options->client, .server = options->server};
    asker->inquiry = (struct inquiry){.calls = &asker->calls,
                                      .server = options->spec->label,
                                      .limit_ms = options->limit_ms,
                                      .now_ms = options->now_ms,
                                      .sent = on_sent,
                                      .ended = on_ended,
                                      .context = asker};
    text_put_hex(&secret, options->random, sizeof options->random);
    snprintf(asker->inquiry.secret, sizeof asker->inquiry.secret, "%s", buf_str(&secret));
    return asker;
}

void asker_free(struct asker *asker) {
    if (asker == NULL)
        return;
    inquiry_free(&asker->inquiry);
    while (asker->calls.newest != NULL)
        open_calls_remove(&asker->calls, asker->calls.newest);
    free(asker);
}
