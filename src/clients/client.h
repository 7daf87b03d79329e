/* The AI clients that we can write to, one row each. */
#pragma once

#include "confedit/edit.h"
#include "os/client_files.h"

enum scope {
    SCOPE_USER,
    SCOPE_PROJECT, /* a file in the current folder, fit to commit */
    SCOPE_LOCAL,   /* the user's file, but for the current repository alone */
    SCOPE_KINDS,
};

enum command_form {
    COMMAND_ALONE,
    COMMAND_WITH_ARGS, /* one array, and no `args` */
    COMMAND_SPLIT,     /* an array, or a string that the client splits into words */
};

/* How a client writes an entry that has a URL, and starts no program. */
struct remote_form {
    bool is_refused;                /* its file takes none */
    const char *fixed;              /* further members, as JSON */
    const char *url_key;            /* "url" if NULL */
    const char *headers_keys[2];    /* the way to the headers; "headers" if NULL */
    const char *token_variable_key; /* names the bearer token's variable, in place of a header */
};

struct client {
    const char *name;
    const char *other_name; /* is accepted too */
    const char *title;
    enum syntax syntax;
    const char *start_text; /* what a new file needs besides its servers */

    const struct client_files *files; /* NULL for client_common */
    const char *preferred_name;       /* a file that is used instead, if it is there */

    const char *section[2];  /* the keys that lead to its servers */
    const char *newer_level; /* one more key, if the file has it */
    const char *local_key;   /* under which each repository has a section of its own */
    bool has_list;           /* the section is a list, not an object by name */

    bool writes_name;        /* an entry has its name in a member */
    const char *command_key; /* "command" if NULL */
    enum command_form command_form;
    const char *env_key;    /* "env" if NULL */
    const char *folder_key; /* "cwd" if NULL */
    const char *fixed;      /* further members of a new entry, as JSON */
    struct remote_form remote;

    /* How an entry asks for a variable of the client's own environment: a list of names, or a
     * reference that starts like this and ends in "}". */
    const char *forward_key;
    const char *reference;
    const char *expands;          /* the client substitutes text that starts like this */
    bool expands_as_shell;        /* and backquotes and backslashes too */
    const char *project_variable; /* NULL if it starts servers in the project's folder */
};

extern const struct client clients[];
extern const size_t client_count;
/* The format that most clients share, for `config` without --client. It has no files. */
extern const struct client client_common;

/* NULL, with the names in `err`. */
const struct client *client_find(const char *name, struct error *err);
const char *client_command_key(const struct client *client);
/* The members that say where and how an entry connects to a URL, ended by NULL. */
const char *const *client_remote_keys(const struct client *client);
/* The way from such an entry to its headers. */
struct keys client_headers_keys(const struct client *client);
const char *client_env_key(const struct client *client);
/* Whether the client would read something other than this very text. */
bool client_would_expand(const struct client *client, const char *text);

extern const char *const scope_names[SCOPE_KINDS];

/* One client's servers in one scope. */
struct target {
    const struct client *client;
    enum scope scope;
    char *path;         /* NULL for client_common */
    char *project;      /* the current folder; NULL in the user's scope */
    char *repository;   /* in the local scope, the key of its section; else NULL */
    const char *distro; /* if the client runs on Windows, the WSL distribution that we are in */
};

#define AUTO_TARGET AUTO(target_free)

/* A NULL `scope` is the user's. The caller frees the target, also after a failure. A failure of
 * the kind ERROR_NOT_FOUND leaves a target that lacks only its path. */
int target_open(struct target *target, const struct client *client, const char *scope,
                struct error *err);
/* The keys that lead to the servers, in a file that reads as `json`. */
struct keys target_section(const struct target *target, struct span json);
void target_free(struct target *target);
