/* The stage between an MCP client and a server, in either protocol era. It applies the tool rules
 * and the lock, redacts secrets and translates roots. It does no I/O, and each message leaves as it
 * came unless it had to be changed. */
#pragma once

#include "mcp/write.h"
#include "relay/outcome.h"
#include "secret/redact.h"
#include "spec/spec.h"

enum relay_side {
    RELAY_CLIENT,
    RELAY_SERVER,
};

struct tool_call {
    const char *tool;
    /* For the relay's owner. */
    uint64_t number;
    uint64_t started_ns;
};

/* Texts are borrowed, and have no newline. No hook or sink may call the relay. */
struct relay_hooks {
    /* What the server printed on stdout that is not a message. It is not redacted. */
    void (*stray)(void *context, struct span line);
    /* A message was not passed on. `kind` is "tool", "method" or "instructions", with a name, or
     * "message". */
    void (*denied)(void *context, enum relay_side from, const char *kind, const char *name,
                   const char *rule);
    /* Before a tool call is forwarded; -1 refuses it. */
    int (*call_begins)(void *context, struct tool_call *call, struct span arguments,
                       struct error *err);
    /* Once for each call that began, before the client hears. */
    void (*call_ends)(void *context, const struct tool_call *call, enum call_outcome outcome);
    /* Follows call_ends, unless the call was cancelled, with the answer that is about to be sent.
     * It may add notes with outcome_add_note. `server_failed` is set if the server itself has
     * answered with a failure. */
    void (*annotate)(void *context, const struct tool_call *call, bool server_failed,
                     struct mcp_draft *answer);
    /* One redacted line for a person. */
    void (*warn)(void *context, struct span text);
};

/* All that these point to is borrowed. */
struct relay_options {
    const struct spec *spec;
    const struct mounts *mounts; /* with real sources */
    const struct redactor *redactor;
    struct mcp_sink client; /* takes what is meant for the client */
    struct mcp_sink server;
    const struct relay_hooks *hooks;
    void *context;
};

struct relay *relay_new(const struct relay_options *options);
/* Takes NULL too. */
void relay_free(struct relay *relay);

/* Each takes unreadable messages too. Read the server with `keeps_blank_lines`, since a secret in
 * its stray output may span lines. */
void relay_from_client(struct relay *relay, const struct mcp_message *message);
void relay_from_server(struct relay *relay, const struct mcp_message *message);

/* Whether the client still waits for an answer. Subscriptions do not count. */
bool relay_owes_answers(const struct relay *relay);
/* Fails one request of the client's, if it is open. `why` may quote the server, and is redacted. */
void relay_request_failed(struct relay *relay, struct span id, const char *why);
/* Says a line that may quote the server, redacted, and only once. */
void relay_warn(struct relay *relay, const char *text);
/* Fails the client's open requests with this reason, and forgets the server's. The relay can then
 * serve another server. */
void relay_server_ended(struct relay *relay, const char *why);
