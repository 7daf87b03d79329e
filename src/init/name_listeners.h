/* Each permitted name gets a 127.x address of its own, and listeners there. Whatever connects to
 * one is carried to the host as "this name, this port". localhost keeps its usual addresses. */
#pragma once

#include "init/channel.h"
#include "init/dns.h"

#define LISTENED_NAMES_MAX 128 /* past this, the name that was least lately used gives way */
#define LISTENERS_MAX (2UL * ANSWER_PORTS_MAX) /* of one name; localhost has two addresses */

struct listened_name {
    char name[DNS_NAME_BYTES]; /* empty if the entry is unused */
    uint32_t address;
    uint64_t last_used;
    int listeners[LISTENERS_MAX];
    uint16_t ports[LISTENERS_MAX]; /* of each listener */
    size_t listener_count;
};

struct listener_table {
    int epoll; /* readable when a listener is; a plain poll of them all would slow every call */
    uint64_t uses;
    uint32_t opened;
    struct listened_name all[LISTENED_NAMES_MAX + 1]; /* the last is localhost, which stays */
};

int listener_table_open(struct listener_table *table, struct error *err);
/* Whether the address, in host order, is of the kind that names are given. */
bool listener_table_owns(uint32_t address);
/* The address of a name that has listeners, or 0. */
uint32_t listener_table_find(struct listener_table *table, const char *name);
/* `ports` is a FRAME_ANSWER's payload. Listens on those that are new for the name, and returns its
 * address. */
uint32_t listener_table_add(struct listener_table *table, const char *name, struct span ports);
/* Listens on 127.0.0.1, and on ::1 if the box has that. Call it before the server starts. */
int listener_table_add_localhost(struct listener_table *table, uint16_t port, struct error *err);
/* Takes waiting connections, for as long as the channel has a stream for them. */
void listener_table_accept(struct listener_table *table, struct init_channel *channel);
