/* One server's entry in a client's settings, apart from any client's way of writing it. */
#pragma once

#include "base/strv.h"
#include "clients/apps.h"
#include "spec/resolve.h"

struct stanza {
    char *name;
    struct strv argv;      /* the command, then its arguments */
    struct strv env;       /* NAME=VALUE */
    struct strv forwarded; /* names of variables that have to come from the client's environment */
};

struct stanzas {
    struct stanza *items;
    size_t len;
};

#define AUTO_STANZA AUTO(stanza_free)
#define AUTO_STANZAS AUTO(stanzas_free)

void stanza_free(struct stanza *stanza);
void stanzas_free(struct stanzas *stanzas);
/* Adds an empty stanza, which is borrowed until the next is added. NULL on failure. */
struct stanza *stanzas_add(struct stanzas *stanzas, struct error *err);

/* Making one of ours. Start with {0}, and free it also after a failure. In a project's scope each
 * step writes only what holds on another machine, and refuses the rest. */

/* Sets the name, the command, and the settings of ours that a desktop client would drop. */
int stanza_begin(struct stanza *stanza, const struct target *target, const char *name,
                 struct error *err);
/* Adds an argument that has to reach us as it is. */
int stanza_add_word(struct stanza *stanza, const struct target *target, const char *word,
                    struct error *err);
/* Adds an argument in which an absolute path starts at `path`, and ends with it or at ":#?". */
int stanza_add_path(struct stanza *stanza, const struct target *target, const char *text,
                    const char *path, struct error *err);
/* Adds the options and the words after "--". */
int stanza_add_wishes(struct stanza *stanza, const struct target *target,
                      const struct wishes *wishes, struct error *err);
/* Asks for the variables that the spec takes from the environment. */
int stanza_forward(struct stanza *stanza, const struct spec *spec, struct error *err);

/* Appends the entry as strict JSON, in the client's format. */
int stanza_put(const struct stanza *stanza, const struct app *app, struct buf *json,
               struct error *err);
/* Reads the command and the variables of anybody's entry. Fails if it starts no program. */
int stanza_read(struct stanza *stanza, const struct app *app, struct span key, struct span entry,
                struct error *err);
/* Whether its command is mcp-box. */
bool stanza_is_ours(const struct stanza *stanza);
bool entry_is_ours(const struct app *app, struct span entry);

/* Whether a variable, NAME or NAME=VALUE, is likely to hold a credential. */
bool looks_secret(const char *assignment);
/* Whether it is a URL with credentials in it. */
bool has_password(const char *value);
/* strv_free for a list that may hold secrets. */
void texts_wipe(struct strv *texts);
