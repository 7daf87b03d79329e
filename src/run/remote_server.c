#include "run/remote_server.h"

#include "base/text.h"
#include "oauth/login_command.h"
#include "remote/target.h"
#include "secret/redact_hosts.h"
#include "spec/remote_spec.h"

#define TOKEN_MASK_NAME "OAUTH_TOKEN"
#define MASKED_TOKENS_MAX 4 /* older ones have expired */

/* The relay's hooks. */

static void on_denied(void *context, enum relay_side from, const char *kind, const char *name,
                      const char *rule) {
    struct remote_server *server = context;
    recorder_denied(&server->recorder, from == RELAY_SERVER, kind, name, rule);
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    struct recorder *recorder = &((struct remote_server *)context)->recorder;
    if (recorder_call_begins(recorder, call->tool, arguments, err) < 0)
        return -1;
    call->number = recorder->calls;
    call->started_ns = uv_hrtime();
    return 0;
}

static void on_call_ends(void *context, const struct tool_call *call, enum call_outcome outcome) {
    recorder_call_ends(&((struct remote_server *)context)->recorder,
                       &(struct ended_call){.number = call->number,
                                            .tool = call->tool,
                                            .outcome = outcome_name(outcome),
                                            .took_ns = uv_hrtime() - call->started_ns});
}

static void on_annotate(void *context, const struct tool_call *call, bool server_failed,
                        struct mcp_draft *answer) {
    (void)context, (void)call, (void)server_failed, (void)answer; /* we see none of its causes */
}

static void on_relay_warning(void *context, struct span text) {
    recorder_warn(&((struct remote_server *)context)->recorder, text);
}

static void send_to_relay(void *self, const struct mcp_message *message) {
    relay_from_client(((struct remote_server *)self)->relay, message);
}

static void send_to_remote(void *self, const struct mcp_message *message) {
    struct remote_server *server = self;
    if (server->remote != NULL)
        remote_send(server->remote, message);
}

/* The transport's events. */

static void on_message(void *context, const struct mcp_message *message) {
    struct remote_server *server = context;
    server->has_answered |= message->kind == MCP_RESPONSE;
    if (message->kind == MCP_UNREADABLE && message->fault.meant == MCP_UNREADABLE) /* a stray */
        relay_warn(server->relay, "dropped something that the server sent, which is no message");
    else
        relay_from_server(server->relay, message);
}

static void on_failed(void *context, struct span id, const struct error *why) {
    struct remote_server *server = context;
    AUTO_BUF struct buf masked = {0};
    redact_hosts(&server->prepared.redactor, span_of(why->text), &masked);
    server->has_failed = true;
    if (!server->is_quiet)
        relay_warn(server->relay, why->text);
    server->events->failing(server->context, buf_str(&masked));
    relay_request_failed(server->relay, id, why->text);
}

static void on_warning(void *context, const char *text) {
    relay_warn(((struct remote_server *)context)->relay, text);
}

static void on_changed(void *context) {
    struct remote_server *server = context;
    server->events->changed(server->context);
}

/* Tokens. */

static void on_refreshed(void *context) {
    remote_wake(((struct remote_server *)context)->remote);
}

/* After a failure, the old masks stay. */
static int renew_masks(struct preparation *prepared, struct error *err) {
    struct redactor redactor = {0};
    if (secrets_redact(&prepared->secrets, &redactor, err) < 0) {
        redactor_free(&redactor);
        return -1;
    }
    redactor_free(&prepared->redactor);
    prepared->redactor = redactor;
    return 0;
}

/* A server that repeats its token would hand it to the model, and to the log. */
static void on_new_token(void *context, struct span token) {
    struct remote_server *server = context;
    struct secrets *secrets = &server->prepared.secrets;
    size_t slot = server->token_count++ % MASKED_TOKENS_MAX;
    if (server->token_count <= MASKED_TOKENS_MAX)
        *ARRAY_ADD(secrets->items, secrets->len) =
            (struct secret){.name = text_copy(span_of(TOKEN_MASK_NAME)), .value.secret = true};
    struct buf *value = &secrets->items[server->first_token + slot].value;
    buf_clear(value);
    buf_add_span(value, token);
    if (renew_masks(&server->prepared, NULL) < 0)
        buf_clear(value); /* it is too short to be told from other text */
}

static void open_keeper(struct remote_server *server) {
    const struct spec *spec = server->prepared.spec;
    AUTO_BUF struct buf command = {0};
    login_command_put(&command, spec);
    server->keeper = keeper_open(&(struct keeper_options){
        .loop = &server->front->loop,
        .server = spec->source.text,
        .login_command = buf_str(&command),
        .has_own_header = remote_spec_has_header(spec, "Authorization"),
        .new_token = on_new_token,
        .refreshed = on_refreshed,
        .context = server,
    });
}

/* Starting and stopping. */

static void open_relay(struct remote_server *server) {
    static const struct relay_hooks hooks = {
        .denied = on_denied,
        .call_begins = on_call_begins,
        .call_ends = on_call_ends,
        .annotate = on_annotate,
        .warn = on_relay_warning,
    };
    server->relay = relay_new(&(struct relay_options){
        .spec = server->prepared.spec,
        .mounts = &server->prepared.plan.mounts,
        .redactor = &server->prepared.redactor,
        .client = consent_join(&server->consent, server->client,
                               (struct mcp_sink){.send = send_to_relay, .self = server}),
        .server = {.send = send_to_remote, .self = server},
        .hooks = &hooks,
        .context = server,
    });
}

static int open_remote(struct remote_server *server, struct error *err) {
    static const struct remote_events events = {
        .message = on_message, .failed = on_failed, .warn = on_warning, .changed = on_changed};
    AUTO_REMOTE_TARGET struct remote_target target = {0};
    if (consent_open(&server->consent, &server->recorder, err) < 0)
        return -1;
    if (remote_target_make(server->prepared.spec, &server->prepared.secrets, &target, err) < 0)
        return -1;
    /* Many servers quote the URL in an error. */
    remote_target_add_escaped(server->prepared.spec, &server->prepared.secrets);
    server->first_token = server->prepared.secrets.len;
    if (renew_masks(&server->prepared, err) < 0)
        return -1;
    open_keeper(server);
    server->remote = remote_open(&(struct remote_options){.loop = &server->front->loop,
                                                          .url = target.url.text,
                                                          .headers = buf_view(&target.headers),
                                                          .auth = keeper_auth(server->keeper),
                                                          .events = &events,
                                                          .context = server},
                                 err);
    return server->remote != NULL ? 0 : -1;
}

static void on_prepared(void *context, const struct error *failure) {
    struct remote_server *server = context;
    struct box_end end = {.cause = BOX_NOT_STARTED, .status = STATUS_OWN_FAILURE};
    if (failure != NULL) {
        end.why = *failure;
    } else if (open_remote(server, &end.why) == 0) {
        open_relay(server);
        server->events->connected(server->context);
        return;
    }
    recorder_exit(&server->recorder, &end, NULL);
    server->events->not_prepared(server->context, &end.why);
}

void remote_server_start(struct remote_server *server) {
    server->recorder = (struct recorder){.errors = &server->front->errors, .log.fd = -1};
    preparation_begin(&server->prepared, &server->front->loop, &server->recorder, on_prepared,
                      server);
}

bool remote_server_is_busy(const struct remote_server *server) {
    return relay_owes_answers(server->relay) || remote_is_sending(server->remote);
}

bool remote_server_has_only_failed(const struct remote_server *server) {
    return server->has_failed && !server->has_answered;
}

void remote_server_stop(struct remote_server *server, int status, const char *by, const char *why) {
    struct box_end end = {.cause = BOX_EXITED, .status = status};
    error_format(&end.why, "%s", why);
    consent_close(&server->consent);
    remote_close(server->remote, true);
    server->remote = NULL;
    keeper_close(server->keeper);
    server->keeper = NULL;
    relay_server_ended(server->relay, why);
    recorder_exit(&server->recorder, &end, by);
}

void remote_server_free(struct remote_server *server) {
    if (server == NULL)
        return;
    keeper_close(server->keeper);
    consent_free(&server->consent);
    relay_free(server->relay);
    recorder_close(&server->recorder);
    preparation_free(&server->prepared);
    free(server);
}
