/* Each permitted name gets a 127.x address of its own, and listeners there. Whatever connects to
 * one is carried to the host as "this name, this port". */
#pragma once

#include "init/dns.h"
#include "init/link.h"

#define GATES_MAX 128 /* past this, the name that was least lately used gives way */

struct gate {
    char name[DNS_NAME_BYTES]; /* empty if the gate is unused */
    uint32_t address;
    uint64_t last_used;
    int listeners[ANSWER_PORTS_MAX];
    size_t listener_count;
};

struct gates {
    int epoll; /* readable when a listener is; a plain poll of them all would slow every call */
    uint64_t uses;
    uint32_t opened;
    struct gate all[GATES_MAX];
};

int gates_open(struct gates *gates, struct error *err);
/* The address of a name that has a gate, or 0. */
uint32_t gates_find(struct gates *gates, const char *name);
/* `ports` is a FRAME_ANSWER's payload. Returns the name's address. */
uint32_t gates_add(struct gates *gates, const char *name, struct span ports);
/* Takes waiting connections, for as long as the link has a stream for them. */
void gates_accept(struct gates *gates, struct link *link);
