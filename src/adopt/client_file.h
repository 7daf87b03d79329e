/* The clients' files that one run of `adopt` covers. */
#pragma once

#include "clients/client_config.h"

struct client_file {
    struct target target;
    struct client_config config;
};

/* Each has an address that lasts, as plans point to them. */
struct client_file_list {
    struct client_file **items;
    size_t len;
};

void client_file_list_free(struct client_file_list *files);

/* Reads a client's file for a scope, and adds it unless the list has those servers already. Returns
 * 0, also then; 1 if the client has no such scope, or no file here; or -1. Both set `err`. */
int client_file_list_add(struct client_file_list *files, const struct client *client,
                         const char *scope, struct error *err);

size_t client_file_count_servers(const struct client_file *file);
