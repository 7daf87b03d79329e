/* The stage before the relay that puts our questions to the person, through the client. It holds a
 * call of an --ask-tool until that is allowed. It does no I/O, and the server sees neither a
 * question nor its answer. */
#pragma once

#include "ask/inquiry.h"

/* No hook may call the asker. */
struct asker_hooks {
    /* What is already decided about a tool, or REPLY_PENDING. */
    enum reply (*look_up_tool)(void *context, const char *tool);
    void (*asked)(void *context, const struct question *question);
    /* Once for each call that needed consent, and for each host that got REPLY_PENDING. */
    void (*decided)(void *context, const struct question *question, enum reply reply,
                    bool is_stored);
    /* A call is not made. */
    void (*refused)(void *context, const char *tool, const char *why);
    /* The client makes a call that is no repeat, and the last that was open has its result. */
    void (*call_begins)(void *context);
    void (*calls_ended)(void *context);
};

/* All that these point to is borrowed. */
struct asker_options {
    const struct spec *spec;
    struct mcp_sink client;
    struct mcp_sink server; /* may call asker_from_server */
    unsigned char random[INQUIRY_SECRET_BYTES];
    int64_t limit_ms; /* for an answer */
    int64_t (*now_ms)(void);
    const struct asker_hooks *hooks;
    void *context;
};

struct asker *asker_new(const struct asker_options *options);
/* Takes NULL too. */
void asker_free(struct asker *asker);

void asker_from_client(struct asker *asker, const struct mcp_message *message);
/* It sends nothing to the server, so the `server` sink may call it. */
void asker_from_server(struct asker *asker, const struct mcp_message *message);
/* A legacy client has had its handshake answered, though the server may yet have to. */
void asker_handshake_is_over(struct asker *asker);

/* REPLY_PENDING if the question is taken, or else why it is not. */
enum reply asker_ask_about_host(struct asker *asker, const struct question *question);
bool asker_has_calls(const struct asker *asker);

/* Call it now and then. */
void asker_tick(struct asker *asker);
/* Withdraws the open questions, and fails the calls that waited for them. */
void asker_withdraw(struct asker *asker);
/* The same, for a client that sends no more. */
void asker_close(struct asker *asker);
