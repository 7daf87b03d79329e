/* Logins on disk: one private file for each remote server, which binds its tokens to the issuer
 * that gave them and the resource that they are for. `server` is the URL as the spec has it. */
#pragma once

#include "oauth/challenge.h"

#define TOKEN_MAX_BYTES (32 * KIB)

/* Start with login_new. Any member may be empty. */
struct login {
    struct buf issuer;
    struct buf resource;
    struct buf token_endpoint;
    struct buf revocation_endpoint;
    int64_t zones; /* that the two endpoints may lie in */

    struct buf client_id;
    struct buf client_secret;
    struct buf client_auth; /* a token_endpoint_auth_method */
    struct buf redirect_uri;

    struct buf scope;
    struct buf access_token;
    struct buf refresh_token;
    int64_t refresh_at; /* Unix milliseconds, a little before the token expires; 0 for never */
};

#define AUTO_LOGIN AUTO(login_free)
struct login login_new(void);
/* Leaves it as login_new makes it. */
void login_free(struct login *login);
void login_set(struct buf *member, struct span text);
/* Whether the text can be stored as a token, and sent in a header. */
bool login_is_token(struct span text);

/* The file of a server's login, for the caller to free. Creates nothing. NULL on failure. */
char *logins_path(const char *server, struct error *err);
/* Returns 1, or 0 if there is none, or -1. A format newer than ours is ERROR_UNSUPPORTED. */
int logins_load(const char *server, struct login *login, struct error *err);

/* Returns a descriptor, whose closing unlocks. Hold it from loading a login until it is saved or
 * removed, since a refresh token may work only once. */
int logins_lock(const char *server, struct error *err);
int logins_save(const char *server, const struct login *login, struct error *err);
int logins_remove(const char *server, struct error *err);

/* How `serve` notices a new login: `login` leaves a mark, and a refresh does not. The second
 * function gives a number that changes with each mark. Neither can fail. */
void logins_mark_new(void);
int64_t logins_newest_mark(void);

/* A server may refuse only some requests, so `run` leaves what it was asked for where `login` finds
 * it. None of these can fail. */
void logins_note_challenge(const char *server, const struct challenge *challenge);
/* False if none is noted. */
bool logins_load_challenge(const char *server, struct challenge *challenge);
void logins_drop_challenge(const char *server);
