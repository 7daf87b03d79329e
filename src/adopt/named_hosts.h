/* The hosts that a server's settings name: in URLs, and in pairs such as DB_HOST and DB_PORT. */
#pragma once

#include "base/strv.h"

struct named_hosts {
    struct strv public_or_local; /* as --allow-host takes them */
    struct strv on_own_network;  /* as --allow-private-host does */
    struct strv addresses;       /* which no rule can name */
};

#define AUTO_NAMED_HOSTS AUTO(named_hosts_free)
void named_hosts_free(struct named_hosts *hosts);

/* Each setting is NAME=VALUE, where NAME is a variable's or a flag's, or is empty. */
void named_hosts_find(const struct strv *settings, struct named_hosts *hosts);
/* Appends a server's arguments as such settings. */
void named_hosts_settings_of(const struct strv *words, struct strv *settings);
