/* What the person allows a server beyond its spec, while it runs. It joins the stored decisions,
 * the asker, the box's connections and the audit log. */
#pragma once

#include "ask/asker.h"
#include "audit/recorder.h"

struct egress;

/* An answer about a host that is not stored, or a question that is still open. */
struct passing_reply {
    struct host_rule host;
    enum reply reply;
    int64_t at_ms;
};

/* Leave it {0} until consent_open. */
struct consent {
    const struct spec *spec;
    struct recorder *recorder;
    struct egress *egress; /* NULL unless a box runs; the owner sets it */
    struct asker *asker;   /* NULL unless the spec asks, and there is a client */
    struct mcp_sink server;
    int64_t limit_ms;
    unsigned char random[INQUIRY_SECRET_BYTES];

    char *path;
    struct stat file; /* as it was when `stored` was read; {0} if there was none */
    struct decisions stored;
    bool has_news; /* that the box's connections have not been judged by */
    struct passing_reply *passing;
    size_t passing_len;
    /* Names that the box looked up during this call, and did not connect to. */
    struct strv looked_up;
};

/* The recorder is open, and has the spec. */
int consent_open(struct consent *consent, struct recorder *recorder, struct error *err);
void consent_free(struct consent *consent);

/* Puts it between a client and a relay. Returns the sink for the relay's messages to the client. */
struct mcp_sink consent_join(struct consent *consent, struct mcp_sink client,
                             struct mcp_sink server);
void consent_from_client(struct consent *consent, const struct mcp_message *message);
/* These three are as in asker.h, and do nothing if there is no asker. */
void consent_handshake_is_over(struct consent *consent);
void consent_withdraw(struct consent *consent);
void consent_close(struct consent *consent);
/* Call it now and then. */
void consent_tick(struct consent *consent);

/* Reads the stored decisions again if the file has changed, and logs what is new in them. */
void consent_refresh(struct consent *consent);
