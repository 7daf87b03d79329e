/* Presents several MCP servers, its members, to one client as a single server. Either side may be
 * of either protocol era. It does no I/O and reads no clock: bytes go in, and whole messages come
 * out through the hooks. Nothing that a member says is trusted. */
#pragma once

#include "base/strv.h"

#define GATEWAY_MEMBERS_MAX 100 /* two descriptors each, and macOS gives a process 256 */
#define GATEWAY_CLIENT SIZE_MAX /* a peer is this, or a member's index */
#define GATEWAY_BACKLOG_HIGH_BYTES (256 * KIB)

struct gateway;

/* Texts are borrowed, and have no newline. No hook may call the gateway. */
struct gateway_hooks {
    void (*send)(void *context, size_t peer, struct span message);
    /* How much of what was sent the peer has yet to read. */
    size_t (*backlog)(void *context, size_t peer);
    /* Unless it fails, gateway_member_ended has to follow one day. */
    int (*start)(void *context, size_t member, struct error *err);
    void (*stop)(void *context, size_t member);
    void (*notice)(void *context, const char *text); /* for a person */
    int64_t (*now_ms)(void *context);
};

/* How long one slow member can hold back an answer that all have a part in, and when silence
 * counts as a hang. */
struct gateway_waits {
    int64_t probe_ms;     /* server/discover, from the client's first request */
    int64_t handshake_ms; /* initialize, from the same */
    int64_t start_ms;     /* lists and resource look-ups, from the same */
    int64_t list_ms;      /* a running member's list, from when it was asked for */
    int64_t hang_ms;      /* 0: never */
};

/* Copies the names. `name_limit` is as in exposed_name. Members start at the first tick. NULL on
 * failure. */
struct gateway *gateway_new(const struct strv *names, size_t name_limit,
                            const struct gateway_waits *waits, const struct gateway_hooks *hooks,
                            void *context, struct error *err);
void gateway_free(struct gateway *gateway);

void gateway_feed(struct gateway *gateway, size_t peer, struct span bytes);
/* Call it a few times a second, and when the client's backlog has drained. */
void gateway_tick(struct gateway *gateway);
void gateway_member_ended(struct gateway *gateway, size_t member, const char *why);
/* The client will say no more, though it may still read. */
void gateway_input_ended(struct gateway *gateway);

/* Whether the client still waits for an answer. Subscriptions do not count. */
bool gateway_owes_answers(const struct gateway *gateway);
/* Fails the client's open requests and stops every member, for good. */
void gateway_close(struct gateway *gateway, const char *why);
