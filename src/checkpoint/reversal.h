/* Works out what an undo has to do. It reads the store, and never the workspace. */
#pragma once

#include "checkpoint/history.h"

struct action {
    char *path;
    struct item now;
    struct item want;     /* the same as `now` if it is only here for its remark */
    const char *conflict; /* why it takes --force; else NULL */
    const char *remark;   /* why the path will not be as it was; else NULL */
};

/* In the order of the changes. */
struct reversal {
    struct action *actions;
    size_t len;
    size_t conflicts;
};

void reversal_free(struct reversal *reversal);

/* `now` is a checkpoint of the workspace as it is. */
int reversal_plan(struct reversal *reversal, struct vault *vault, const struct changes *changes,
                  const struct item *now, struct error *err);
