#include "endpoint/routes.h"

#include "base/text.h"
#include "endpoint/hosts.h"
#include "endpoint/legacy.h"
#include "endpoint/modern.h"
#include "endpoint/post.h"
#include "mcp/era.h"

#define UNREAD_ANSWERS_MAX_BYTES (4 * MESSAGE_MAX_BYTES)
#define HEALTH_PATH "/healthz"
#define RETRY_HEADER "Retry-After: 1\r\n"
#define ALLOW_HEADER "Allow: GET, POST, DELETE\r\n"

struct refusal {
    int status; /* 0 if the request is not refused */
    const char *headers;
    const char *text;
};

static void refuse(struct http_connection *connection, struct span id, struct refusal refusal) {
    reply_with_error(connection, refusal.status, refusal.headers, id, refusal.text);
}

/* Judging the head, before any of the body is read. */

static const struct endpoint_caller *caller_of(const struct routes *routes,
                                               const struct http_head *head) {
    bool has_one = http_header_count(head, "Authorization") == 1;
    return callers_find(routes->callers, has_one ? http_header(head, "Authorization") : SPAN_NONE);
}

static struct refusal refusal_of_stranger(const struct http_head *head) {
    if (http_header_count(head, "Authorization") == 0)
        return (struct refusal){401, "WWW-Authenticate: Bearer realm=\"mcp-box\"\r\n",
                                "this endpoint needs a token; send `Authorization: Bearer TOKEN`"};
    return (struct refusal){
        401, "WWW-Authenticate: Bearer realm=\"mcp-box\", error=\"invalid_token\"\r\n",
        "the token is not one that this endpoint takes"};
}

static struct span path_of(const struct http_head *head) {
    struct span target = head->target;
    struct span path = SPAN_NONE;
    text_split(&target, '?', &path);
    return path;
}

static bool has_our_path(const struct http_head *head) {
    return span_is(path_of(head), ENDPOINT_PATH) || span_is(path_of(head), ENDPOINT_PATH "/");
}

static bool is_probe(const struct http_head *head) {
    return span_is(path_of(head), HEALTH_PATH) &&
           (span_is(head->method, "GET") || span_is(head->method, "HEAD"));
}

static struct refusal judge_names(const struct routes *routes, const struct http_head *head) {
    if (!host_is_ours(routes->options, routes->server->service.tls, head))
        return (struct refusal){
            403, "", "the Host header is not a name of this endpoint; --http-name adds one"};
    if (!origin_is_ours(routes->options, head))
        return (struct refusal){403, "", "pages of that Origin may not use this endpoint"};
    return (struct refusal){0};
}

static struct refusal judge_access(const struct routes *routes, const struct http_head *head) {
    if (!has_our_path(head))
        return (struct refusal){404, "", "nothing is here; the endpoint is at " ENDPOINT_PATH};
    if (caller_of(routes, head) == NULL)
        return refusal_of_stranger(head);
    return (struct refusal){0};
}

static struct refusal judge_post(const struct routes *routes, const struct http_head *head) {
    struct span parameters = http_header(head, "Content-Type");
    struct span type = SPAN_NONE;
    text_split(&parameters, ';', &type);
    if (!text_is_in_any_case(text_trim(type), "application/json"))
        return (struct refusal){415, "", "send `Content-Type: application/json`"};
    if (http_header_count(head, "Content-Encoding") > 0)
        return (struct refusal){415, "", "send the body with no Content-Encoding"};
    if (!reply_may_be_json(head) && !reply_may_be_events(head))
        return (struct refusal){406, "", "send `Accept: application/json, text/event-stream`"};
    if (routes->server->backlog_bytes > UNREAD_ANSWERS_MAX_BYTES)
        return (struct refusal){503, RETRY_HEADER, "too many answers are waiting to be read"};
    return (struct refusal){0};
}

static struct refusal judge_form(const struct routes *routes, const struct http_head *head) {
    if (http_header_count(head, SESSION_HEADER) > 1 || http_header_count(head, REVISION_HEADER) > 1)
        return (struct refusal){400, "", "it has two " SESSION_HEADER " or " REVISION_HEADER};
    if (span_is(head->method, "POST"))
        return judge_post(routes, head);
    bool is_get = span_is(head->method, "GET");
    if (!is_get && !span_is(head->method, "DELETE"))
        return (struct refusal){405, ALLOW_HEADER, "use POST, GET or DELETE"};
    struct span revision = http_header(head, REVISION_HEADER);
    bool has_session = http_header_count(head, SESSION_HEADER) > 0;
    if (span_is(revision, MCP_MODERN_REVISION) || (revision.ptr == NULL && !has_session))
        return (struct refusal){405, "Allow: POST\r\n", "without a session there is only POST"};
    if (is_get && !reply_may_be_events(head))
        return (struct refusal){406, "", "send `Accept: text/event-stream`"};
    return (struct refusal){0};
}

/* A probe needs no token. It is answered here, so that its connection still counts as a stranger's
 * and no body is read. */
static void check(void *context, struct http_connection *connection) {
    const struct http_head *head = &connection->parser.head;
    struct refusal refusal = judge_names(context, head);
    if (refusal.status == 0 && is_probe(head)) {
        http_respond(connection, 200, "", SPAN_NONE);
        return;
    }
    if (refusal.status == 0)
        refusal = judge_access(context, head);
    if (refusal.status == 0)
        refusal = judge_form(context, head);
    if (refusal.status != 0)
        refuse(connection, SPAN_NONE, refusal);
}

/* Handling the whole request. A function that returns NULL for a session has refused it. */

struct request {
    struct sessions *sessions;
    struct http_connection *connection;
    const struct http_head *head;
    const struct endpoint_caller *caller;
    struct span id; /* of the message, if it is a request */
};

static bool check_revision(const struct request *request, const struct session *session) {
    struct span revision = http_header(request->head, REVISION_HEADER);
    if (revision.ptr == NULL || legacy_takes_revision(session, revision))
        return true;
    refuse(request->connection, request->id,
           (struct refusal){400, "", "its " REVISION_HEADER " is not one that is spoken here"});
    return false;
}

static struct session *new_session(const struct request *request, bool is_modern) {
    struct error why;
    struct session *session = sessions_open(request->sessions, request->caller, is_modern, &why);
    if (session == NULL)
        refuse(request->connection, request->id, (struct refusal){503, RETRY_HEADER, why.text});
    return session;
}

static struct session *named_session(const struct request *request) {
    struct span id = http_header(request->head, SESSION_HEADER);
    if (id.ptr == NULL) {
        refuse(request->connection, request->id,
               (struct refusal){400, "", "it has no " SESSION_HEADER "; begin with `initialize`"});
        return NULL;
    }
    struct session *session = sessions_find(request->sessions, request->caller, id);
    if (session == NULL) {
        refuse(
            request->connection, request->id,
            (struct refusal){404, "", "there is no such session; begin again with `initialize`"});
        return NULL;
    }
    return check_revision(request, session) ? session : NULL;
}

static struct session *session_for_post(const struct request *request, const struct post *post) {
    if (post->is_modern) {
        struct session *shared = sessions_find(request->sessions, request->caller, SPAN_NONE);
        return shared != NULL ? shared : new_session(request, true);
    }
    if (post->message.kind != MCP_REQUEST || post->message.method != MCP_INITIALIZE)
        return named_session(request);
    return check_revision(request, NULL) ? new_session(request, false) : NULL;
}

static void pass_on(const struct request *request, const struct post *post) {
    struct session *session = session_for_post(request, post);
    if (session == NULL)
        return;
    if (child_backlog(&session->child) >= MESSAGE_MAX_BYTES)
        refuse(request->connection, request->id,
               (struct refusal){503, RETRY_HEADER, "the server has not read the earlier messages"});
    else if (post->is_modern)
        modern_post(session, request->connection, &post->message);
    else
        legacy_post(session, request->connection, &post->message);
}

/* A modern notification is dropped: an id in it could be that of another client's request. */
static void handle_post(struct request *request, struct buf *body) {
    AUTO_POST struct post post = {0};
    if (!post_read(&post, request->head, body)) {
        reply_with_json(request->connection, post.status, "", post.refusal.message.line);
        return;
    }
    if (post.message.kind == MCP_REQUEST)
        request->id = post.message.id;
    if (post.is_modern && post.message.kind == MCP_NOTIFICATION)
        http_respond(request->connection, 202, "", SPAN_NONE);
    else
        pass_on(request, &post);
}

static void handle_get_or_delete(const struct request *request) {
    struct session *session = named_session(request);
    if (session == NULL)
        return;
    if (span_is(request->head->method, "GET")) {
        legacy_listen(session, request->connection);
        return;
    }
    session_end(session, "the client ended the session");
    http_respond(request->connection, 200, "", SPAN_NONE);
}

/* The token is looked up again, as it may have been revoked while the body came. */
static void handle(void *context, struct http_connection *connection, struct buf *body) {
    const struct routes *routes = context;
    struct request request = {.sessions = routes->sessions,
                              .connection = connection,
                              .head = &connection->parser.head,
                              .caller = caller_of(routes, &connection->parser.head)};
    if (request.caller == NULL)
        refuse(connection, SPAN_NONE, refusal_of_stranger(request.head));
    else if (span_is(request.head->method, "POST"))
        handle_post(&request, body);
    else
        handle_get_or_delete(&request);
}

static void refuse_fault(void *context, struct http_connection *connection,
                         struct http_fault fault) {
    (void)context;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "the request was refused: %s", fault.why);
    if (fault.status == 413)
        buf_printf(&text, "; the limit is %zu MiB", MESSAGE_MAX_BYTES / MIB);
    refuse(connection, SPAN_NONE, (struct refusal){fault.status, "", buf_str(&text)});
}

void routes_serve(struct routes *routes, struct http_service *service) {
    service->check = check;
    service->handle = handle;
    service->refuse = refuse_fault;
    service->context = routes;
    service->max_body_bytes = MESSAGE_MAX_BYTES;
}
