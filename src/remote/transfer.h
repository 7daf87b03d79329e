/* Outgoing HTTP requests: libcurl on the event loop. Redirects are left to the caller. Events come
 * only from the loop, never from within a call to these functions, and may call any of them. */
#pragma once

#include <uv.h>

#include "remote/route.h"

struct transfers; /* those that share connections */
struct transfer;

struct transfer_request {
    const char *method;
    const struct url *url;
    struct span headers; /* "NAME: VALUE" and a newline, for each */
    struct span body;    /* absent for none */
    int limit_s;         /* for all of it; 0 for no limit */
    /* libcurl sends a request again if a used connection breaks before any answer. This forbids it.
     */
    bool is_sent_once;
};

struct transfer_events {
    /* The status and the headers have come. May be NULL. */
    void (*head)(void *context);
    void (*data)(void *context, struct span bytes);
    /* `failure` is NULL if the whole response has come. The owner still closes the transfer. */
    void (*ended)(void *context, const struct error *failure);
};

/* Copies the route's first three members. */
struct transfers *transfers_open(uv_loop_t *loop, const struct route *route, struct error *err);
/* While it is off, no more of any response is read. It starts on. */
void transfers_set_reading(struct transfers *transfers, bool reading);
/* Reads what has already arrived, without waiting. Its events come from within this call, so do not
 * call it from one. */
void transfers_read_rest(struct transfers *transfers);
/* No later request uses a connection that exists now. */
void transfers_distrust_connections(struct transfers *transfers);
/* Closes every transfer too. Takes NULL. */
void transfers_close(struct transfers *transfers);

/* Copies the request. */
struct transfer *transfer_start(struct transfers *transfers, const struct transfer_request *request,
                                const struct transfer_events *events, void *context,
                                struct error *err);
const struct url *transfer_url(const struct transfer *transfer);
/* 0 until the head has come. */
int transfer_status(const struct transfer *transfer);
/* Appends a header's value, with commas between several. False if there is none. */
bool transfer_header(const struct transfer *transfer, const char *name, struct buf *value);
bool transfer_has_type(const struct transfer *transfer, const char *media_type);
bool transfer_is_redirect(const struct transfer *transfer);
/* Whether any of the request may have reached the server. */
bool transfer_was_sent(const struct transfer *transfer);
/* Where it was sent to, which of a name's several addresses need not be the last that was tried. */
enum zone transfer_zone(const struct transfer *transfer);

/* Each of these sets *transfer to NULL, and takes NULL. No event follows. */
void transfer_close(struct transfer **transfer);
/* Gives the rest of the response a moment to come, so that its connection can be used again. */
void transfer_let_end(struct transfer **transfer);
