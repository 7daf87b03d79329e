#include "broker/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "http/tls.h"
#include "os/settings.h"

#define TLS_HANDSHAKE_BYTE 0x16
#define HTTP_1_1 "\x08http/1.1"

struct broker_session {
    struct broker *broker;
    struct conversation conversation;
    bool has_begun; /* the box's first byte has shown whether it speaks TLS */
    SSL *box;       /* both are NULL if it does not */
    SSL *origin;
    bool has_box_ended;
    bool has_origin_ended;
    bool has_said_goodbye;
    const char *hello_fault;
};

struct broker_session *broker_session_open(struct broker *broker, const struct broker_route *route,
                                           const struct broker_events *events, void *context) {
    struct broker_session *session = NEW(struct broker_session);
    session->broker = broker;
    session->conversation = (struct conversation){
        .keys = &broker->keys, .route = *route, .events = events, .context = context};
    conversation_begin(&session->conversation);
    return session;
}

/* OpenSSL calls this once it has read a hello that offers protocols. */
static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *chosen_len,
                           const unsigned char *offered, unsigned offered_len, void *context) {
    (void)context;
    struct broker_session *session = SSL_get_app_data(tls);
    for (unsigned at = 0; at < offered_len; at += 1U + offered[at]) {
        struct span rest = {(const char *)offered + at, offered_len - at};
        if (span_starts(rest, HTTP_1_1) || span_starts(rest, "\x08http/1.0")) {
            *chosen = offered + at + 1;
            *chosen_len = offered[at];
            return SSL_TLSEXT_ERR_OK;
        }
    }
    session->hello_fault = ONLY_HTTP2;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int check_name(SSL *tls, int *alert, void *context) {
    (void)context;
    struct broker_session *session = SSL_get_app_data(tls);
    const char *name = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
    if (name == NULL || route_has_name(&session->conversation.route, span_of(name)))
        return SSL_TLSEXT_ERR_OK;
    session->hello_fault =
        "its TLS hello names another host; connect to that name, if it is allowed";
    *alert = SSL_AD_UNRECOGNIZED_NAME;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool accept_box(struct broker_session *session) {
    SSL_CTX *context = session->broker->to_box;
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_tlsext_servername_callback(context, check_name);
    session->box = tls_accept(context);
    return SSL_set_app_data(session->box, session) == 1 &&
           authority_vouch(session->broker->authority, session->conversation.route.name,
                           session->box);
}

static bool connect_to_origin(struct broker_session *session) {
    char *name = session->conversation.route.name;
    SSL *tls = session->origin = tls_accept(broker_origin_context(session->broker));
    SSL_set_connect_state(tls);
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(tls, name) != 1 || SSL_set_tlsext_host_name(tls, name) != 1 ||
        SSL_set_alpn_protos(tls, (const unsigned char *)HTTP_1_1, strlen(HTTP_1_1)) != 0)
        return false;
    if (host_is_this_machine(name) && SSL_add1_host(tls, HOST_LOCALHOST) != 1)
        return false;
    ERR_clear_error();
    return SSL_get_error(tls, SSL_do_handshake(tls)) == SSL_ERROR_WANT_READ;
}

static void begin(struct broker_session *session, char first_byte) {
    session->has_begun = true;
    session->conversation.route.is_tls = first_byte == TLS_HANDSHAKE_BYTE;
    if (!session->conversation.route.is_tls)
        conversation_origin_ready(&session->conversation);
    else if (!accept_box(session) || !connect_to_origin(session))
        conversation_give_up(&session->conversation, "OpenSSL could not set up the connection");
}

/* A client that pins a certificate just hangs up. So does one that has opened a spare connection,
 * but that has also made a request. */
void broker_session_box_ended(struct broker_session *session) {
    struct conversation *conversation = &session->conversation;
    bool is_unused = !conversation->has_requests && queue_len(&conversation->waiting) == 0;
    if (session->has_box_ended || conversation->state != CONVERSATION_OPEN)
        return;
    session->has_box_ended = true;
    if (session->hello_fault != NULL)
        conversation_give_up(conversation, session->hello_fault);
    else if (session->box != NULL && is_unused && !session->broker->has_had_requests)
        conversation_give_up(conversation,
                             "the client hung up on seeing the broker's certificate, as one "
                             "does that pins certificates or brings its own; " NO_BROKER_FIX);
    else if (is_unused)
        conversation->state = CONVERSATION_ENDED;
}

void broker_session_from_box(struct broker_session *session, struct span bytes) {
    struct conversation *conversation = &session->conversation;
    AUTO_BUF struct buf plain = {0};
    if (!session->has_begun && bytes.len > 0 && conversation->state == CONVERSATION_OPEN)
        begin(session, bytes.ptr[0]);
    if (conversation->state != CONVERSATION_OPEN || (session->has_box_ended && bytes.len > 0))
        return;
    bool is_encrypted = session->box != NULL && bytes.len > 0;
    bool goes_on = !is_encrypted || tls_decrypt(session->box, bytes, &plain);
    conversation_from_box(conversation, is_encrypted ? buf_view(&plain) : bytes);
    if (!goes_on)
        broker_session_box_ended(session);
}

/* `reason` is OpenSSL's, or 0 if the origin hung up. */
static void fail_origin_tls(struct broker_session *session, unsigned long reason) {
    long verdict = SSL_get_verify_result(session->origin);
    const char *text = reason != 0 ? ERR_reason_error_string(reason) : NULL;
    struct error why;
    if (verdict != X509_V_OK)
        error_format(&why,
                     "its certificate cannot be trusted (%s), so nothing was sent; if it has an "
                     "authority of your own, name that in %s",
                     X509_verify_cert_error_string(verdict), setting_name(SETTING_CA_BUNDLE));
    else
        error_format(
            &why,
            "TLS with it failed (%s); if it wants HTTP/2 or a client's certificate, " NO_BROKER_FIX,
            text != NULL ? text : "it hung up");
    session->has_origin_ended = true;
    conversation_origin_failed(&session->conversation, &why);
}

void broker_session_origin_ended(struct broker_session *session) {
    if (session->has_origin_ended)
        return;
    session->has_origin_ended = true;
    if (session->origin != NULL && !session->conversation.is_origin_ready)
        fail_origin_tls(session, 0);
    else
        conversation_origin_ended(&session->conversation);
}

void broker_session_from_origin(struct broker_session *session, struct span bytes) {
    struct conversation *conversation = &session->conversation;
    AUTO_BUF struct buf plain = {.secret = true};
    if (conversation->state != CONVERSATION_OPEN || session->has_origin_ended || bytes.len == 0)
        return;
    if (session->origin == NULL) {
        conversation_from_origin(conversation, bytes);
        return;
    }
    bool goes_on = tls_decrypt(session->origin, bytes, &plain);
    unsigned long reason = goes_on ? 0 : ERR_peek_error();
    if (goes_on && !conversation->is_origin_ready && SSL_is_init_finished(session->origin))
        conversation_origin_ready(conversation);
    conversation_from_origin(conversation, buf_view(&plain));
    if (reason != 0 && conversation->state == CONVERSATION_OPEN)
        fail_origin_tls(session, reason);
    else if (!goes_on)
        broker_session_origin_ended(session);
}

/* Empties `plain`. Returns false if it could not be encrypted. */
static bool move_output(SSL *tls, struct buf *plain, struct buf *out) {
    bool is_moved = tls == NULL || tls_encrypt(tls, buf_view(plain));
    if (tls == NULL)
        buf_add_span(out, buf_view(plain));
    else
        tls_take_output(tls, out);
    buf_clear(plain);
    return is_moved;
}

enum conversation_state broker_session_take_output(struct broker_session *session,
                                                   struct buf *to_box, struct buf *to_origin) {
    struct conversation *conversation = &session->conversation;
    session->broker->has_had_requests |= conversation->has_requests;
    bool is_sent = move_output(session->origin, &conversation->to_origin, to_origin);
    bool is_delivered = move_output(session->box, &conversation->to_box, to_box);
    if (!is_delivered || (!is_sent && conversation->state == CONVERSATION_OPEN))
        conversation->state = CONVERSATION_BROKEN;
    if (conversation->state == CONVERSATION_ENDED && session->box != NULL &&
        !session->has_said_goodbye) {
        session->has_said_goodbye = true;
        tls_end(session->box);
        tls_take_output(session->box, to_box);
    }
    return conversation->state;
}

bool broker_session_is_behind(const struct broker_session *session) {
    return session->conversation.state == CONVERSATION_OPEN &&
           queue_len(&session->conversation.waiting) > 0;
}

void broker_session_free(struct broker_session *session) {
    if (session == NULL)
        return;
    conversation_free(&session->conversation);
    tls_free(session->box);
    tls_free(session->origin);
    free(session);
}
