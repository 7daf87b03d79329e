/* The ways in which a project's spec reaches beyond its own folder. */
#pragma once

#include "os/jtree.h"
#include "spec/specset.h"

struct reach {
    char *who;        /* a server's name, or "policy NAME" */
    const char *kind; /* a fixed word, which approvals are recorded by */
    char *what;       /* may be "" */
    char *sentence;   /* for a person; it holds text from the file */
};

struct reaches {
    struct reach *items;
    size_t len;
    bool failed;
};

#define AUTO_REACHES AUTO(reaches_free)

/* Judges what each of the project's servers and policies comes to, once profiles, policies and
 * links are followed. It looks at paths and at git's config, but opens no file and reads no
 * variable that they name. */
int reaches_find(const struct specset *specset, struct reaches *reaches, struct error *err);
/* Gives the servers in the list the pins that the specset's lock now has, and no others. */
int reaches_renew_pins(const struct specset *specset, struct reaches *reaches, struct error *err);
/* Adds them to `object` as an array called `name`. */
void reaches_describe(cJSON *object, const char *name, const struct reaches *reaches);
void reaches_free(struct reaches *reaches);
