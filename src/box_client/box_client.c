#include "box_client/box_client.h"

#include "mcp/era.h"
#include "mcp/opening.h"
#include "mcp/own_error.h"
#include "mcp/paging.h"
#include "os/settings.h"
#include "spec/options.h"

#define AFTER_ERROR_MS 10000 /* to wait for an answer after an error with no id */
#define EXIT_LIMIT_S 3600    /* the last checkpoint of a large workspace can take minutes */
#define SAID_LINES_MAX 200
#define UNREAD_REPLIES_MAX_BYTES MIB

static void on_time_up(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

/* A server that keeps asking and never reads gets no more replies, as they would pile up here. */
static void answer_server(struct box_client *client, const struct mcp_message *request) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    if (child_backlog(&client->child) == 0)
        client->unread_reply_bytes = 0;
    if (client->unread_reply_bytes > UNREAD_REPLIES_MAX_BYTES)
        return;
    if (request->method == MCP_PING)
        mcp_write_result(&draft, request->id, span_of("{}"));
    else
        mcp_write_own_error(&draft, request->id, MCP_METHOD_NOT_FOUND,
                            "this client cannot do that");
    client->unread_reply_bytes += draft.message.line.len;
    child_send(&client->child, &draft.message);
}

/* Such an error may be all that will come for a request which the server could not read. "Method
 * not found" is how some servers answer a notification. */
static void take_error_without_id(struct box_client *client, struct span error) {
    if (mcp_error_code(error) != MCP_METHOD_NOT_FOUND && !setting_is_set(SETTING_CALL_TIMEOUT) &&
        uv_timer_get_due_in(&client->timer) > AFTER_ERROR_MS)
        uv_timer_start(&client->timer, on_time_up, AFTER_ERROR_MS, 0);
}

static void on_message(struct child *child, const struct mcp_message *message) {
    struct box_client *client = child->context;
    int64_t id = 0;
    if (message->kind == MCP_REQUEST)
        answer_server(client, message);
    if (message->kind != MCP_RESPONSE || client->response != NULL)
        return;
    if (message->id.ptr == NULL) {
        take_error_without_id(client, message->error);
    } else if (json_int(message->id, &id) && id == client->last_id) {
        client->response = mcp_message_copy(message);
        uv_stop(&client->loop);
    }
}

static void on_ended(struct child *child, const char *why) {
    (void)why;
    uv_stop(&((struct box_client *)child->context)->loop);
}

static void on_said(struct child *child, struct span line) {
    struct strv *said = ((struct box_client *)child->context)->said;
    if (said->len == SAID_LINES_MAX) {
        free(said->items[0]);
        memmove(said->items, said->items + 1, said->len-- * sizeof *said->items);
    }
    strv_add_span(said, line);
}

static int take_error(struct box_client *client, struct span error, struct error *err) {
    AUTO_BUF struct buf text = {0};
    bool is_own = mcp_error_is_own(error);
    mcp_error_text(error, &text);
    client->was_refused = !is_own;
    client->box_failed = is_own && mcp_error_code(error) == MCP_INTERNAL_ERROR;
    bool needs_label = !is_own && !span_starts(buf_view(&text), MCP_SERVER_LABEL);
    return error_set(err, "%s%s", needs_label ? MCP_SERVER_LABEL : "", buf_str(&text));
}

static int await_response(struct box_client *client, struct error *err) {
    uint64_t limit_s = 0;
    if (setting_number(SETTING_CALL_TIMEOUT, &limit_s, err) < 0)
        return -1;
    if (client->limit_s > 0)
        limit_s = (uint64_t)client->limit_s;
    uv_update_time(&client->loop);
    uv_timer_start(&client->timer, on_time_up, limit_s * 1000, 0);
    if (client->child.is_active)
        uv_run(&client->loop, UV_RUN_DEFAULT);
    uv_timer_stop(&client->timer);
    if (client->response != NULL)
        return 0;
    if (client->child.is_active && client->limit_s > 0)
        return error_set(err, "the server has not answered within %d s", client->limit_s);
    if (client->child.is_active)
        return error_set(err, "the server has not answered; %s sets how many seconds to wait",
                         setting_name(SETTING_CALL_TIMEOUT));
    client->box_failed = true;
    return error_set(err, "the server ended without an answer");
}

static struct mcp_identity identity_of(const struct box_client *client) {
    return (struct mcp_identity){
        .legacy_revision = MCP_NEWEST_LEGACY_REVISION,
        .capabilities = span_of(client->capabilities != NULL ? client->capabilities : "{}"),
        .info = span_of(MCP_OWN_INFO),
    };
}

int box_client_request(struct box_client *client, enum mcp_method method, struct span members,
                       struct span *result, struct error *err) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct mcp_identity identity = identity_of(client);
    struct buf *params = mcp_begin_request(&draft, ++client->last_id, method);
    buf_add_span(params, members);
    if (client->is_modern)
        mcp_put_modern_meta(params, &identity);
    child_send(&client->child, mcp_end(&draft));
    free(client->response);
    client->response = NULL;
    client->was_refused = false;
    if (await_response(client, err) < 0)
        return -1;
    *result = client->response->result;
    return result->ptr != NULL ? 0 : take_error(client, client->response->error, err);
}

static int ask_for_greeting(struct box_client *client, struct span *greeting, struct error *err) {
    if (!client->is_modern) {
        AUTO_BUF struct buf offer = {0};
        struct mcp_identity identity = identity_of(client);
        mcp_put_offer(&offer, &identity);
        if (box_client_request(client, MCP_INITIALIZE, buf_view(&offer), greeting, err) == 0)
            return 0;
        if (client->response == NULL || mcp_opening_step(client->response, false) != MCP_TRY_MODERN)
            return -1;
        client->is_modern = true;
    }
    return box_client_request(client, MCP_DISCOVER, SPAN_NONE, greeting, err);
}

static int shake_hands(struct box_client *client, struct error *err) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct span greeting = SPAN_NONE;
    if (ask_for_greeting(client, &greeting, err) < 0)
        return -1;
    buf_add_span(&client->greeting, greeting);
    if (client->is_modern)
        return 0;
    mcp_begin_notification(&draft, MCP_INITIALIZED);
    child_send(&client->child, mcp_end(&draft));
    return 0;
}

static void put_words(const struct box_client_server *server, struct strv *words) {
    const struct overrides *overrides = server->overrides;
    strv_add(words, BOX_CLIENT_VERB);
    strv_add(words, server->name);
    if (server->file != NULL)
        strv_addf(words, "--file=%s", server->file);
    if (server->ignores_lock)
        strv_add(words, "--" BOX_CLIENT_UNLOCKED);
    if (overrides->pin != NULL)
        strv_add(words, "--" BOX_CLIENT_PINNED);
    if (overrides->exec)
        strv_add(words, "--exec");
    for (size_t i = 0; i < overrides->flags.len; i++) {
        const struct choice *choice = &overrides->flags.items[i];
        if (choice->option->value == NULL)
            strv_addf(words, "--%s", choice->option->flag);
        else
            strv_addf(words, "--%s=%s", choice->option->flag, choice->text);
    }
    strv_add(words, "--");
    strv_add_all(words, &overrides->words);
}

int box_client_open(struct box_client *client, const struct box_client_server *server,
                    struct error *err) {
    static const struct child_events events = {.message = on_message, .ended = on_ended};
    static const struct child_events quiet_events = {
        .message = on_message, .said = on_said, .ended = on_ended};
    int status = uv_loop_init(&client->loop);
    if (status < 0)
        return error_set(err, "cannot start the event loop: %s", uv_strerror(status));
    uv_timer_init(&client->loop, &client->timer);
    client->is_open = true;
    client->child = (struct child){.events = client->said != NULL ? &quiet_events : &events,
                                   .context = client,
                                   .stop_limit_s = EXIT_LIMIT_S};

    AUTO_STRV struct strv words = {0};
    put_words(server, &words);
    struct self_request request = {.words = &words, .variables = server->variables};
    if (server->overrides->pin != NULL)
        request.handed = span_of(server->overrides->pin);
    if (child_start(&client->child, &client->loop, request, err) < 0)
        return -1;
    return shake_hands(client, err);
}

int box_client_list_tools(struct box_client *client, struct buf *tools, struct error *err) {
    AUTO_BUF struct buf params = {0};
    struct mcp_paging paging = {0};
    enum mcp_page page = MCP_MORE_PAGES;
    size_t count = 0;
    buf_add_char(tools, '[');
    while (page == MCP_MORE_PAGES && tools->len < MESSAGE_MAX_BYTES) {
        struct span result;
        struct span tool;
        if (box_client_request(client, MCP_TOOLS_LIST, buf_view(&params), &result, err) < 0)
            return -1;
        for (struct json_cursor at = json_items(json_get(result, "tools"));
             json_next_item(&at, &tool);)
            buf_printf(tools, "%s%.*s", count++ > 0 ? "," : "", SPAN_ARG(tool));
        buf_clear(&params);
        page = mcp_paging_next(&paging, result, &params);
    }
    if (page != MCP_LAST_PAGE)
        return error_set(err, "the server's list of tools does not end");
    buf_add_char(tools, ']');
    return buf_check(tools, err);
}

bool box_client_explained(struct box_client *client) {
    box_client_close(client);
    return client->box_failed && client->child.status != 0;
}

/* The copy sees the hang-up, and ends the box. */
void box_client_close(struct box_client *client) {
    if (!client->is_open)
        return;
    client->is_open = false;
    child_stop(&client->child);
    uv_close((uv_handle_t *)&client->timer, NULL);
    while (uv_run(&client->loop, UV_RUN_DEFAULT) != 0)
        continue;
    uv_loop_close(&client->loop);
    buf_free(&client->greeting);
    free(client->response);
    client->response = NULL;
}
