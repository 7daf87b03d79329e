/* What a built-in server is made of: a table of tools, handed to builtin_main. */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"

#define PARAMS_MAX 4

enum param_type {
    PARAM_STRING,
    PARAM_INTEGER,
    PARAM_NUMBER,
    PARAM_BOOLEAN,
};

/* One row yields both the schema that clients see and the check of what they send. */
struct builtin_param {
    const char *name;
    const char *alias; /* another name that is accepted */
    const char *description;
    enum param_type type;
    bool required;
    double min, max, fallback; /* of a number; `fallback` stands in when it is left out */
};

/* A checked argument. */
struct builtin_value {
    char *text; /* UTF-8 without NULs, or NULL when left out */
    double number;
    bool flag;
};

struct builtin_call {
    const void *settings;                  /* the server's */
    struct builtin_value args[PARAMS_MAX]; /* in the order of the tool's params */
    atomic_bool cancelled;
    int cancel_fd; /* becomes readable when `cancelled` is set */

    /* The tool's answer. */
    struct buf text;       /* any bytes; left empty, `structured` serves as the text too */
    struct buf structured; /* a JSON object that fits the tool's output_schema, or empty */
    bool is_error;
};

struct builtin_tool {
    const char *name;
    const char *title;
    const char *description;
    struct builtin_param params[PARAMS_MAX];
    const char *output_schema; /* JSON, or NULL */
    bool read_only, destructive, idempotent, open_world;
    /* Runs on a thread of its own, beside other calls, and returns soon after a cancellation.
     * On -1 the answer is dropped and the model reads `err`. */
    int (*run)(struct builtin_call *call, struct error *err);
};

struct builtin_server {
    const char *name;
    const struct builtin_tool *tools;
    size_t tool_count;
    const void *settings;
    void (*finish)(void); /* if set, runs just before the process ends */
};

/* Serves on stdin and stdout, and ends the process at the end of input or on TERM, INT or HUP.
 * Call it before any thread exists. */
_Noreturn void builtin_main(const struct builtin_server *server);
