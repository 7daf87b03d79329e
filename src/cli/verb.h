/* The verbs. Each is a row that parsing and help are driven by, defined in a file of its own. */
#pragma once

#include "endpoint/options.h"
#include "spec/resolve.h"

#define VERB_FLAGS_MAX 8

enum {
    EXIT_USAGE = 2,
};

/* A flag of the verb's own; those that set up a server are in spec/options.h. */
struct flag {
    const char *name;
    const char *value; /* its name in help; NULL for a switch */
    const char *help;
    char letter;
};

/* What a shell's completion offers for a word. They can be combined. */
enum {
    OFFER_VERBS = 1 << 0,
    OFFER_CLIENTS = 1 << 1,
    OFFER_SCOPES = 1 << 2,
    OFFER_SHELLS = 1 << 3,
    OFFER_ORIGINS = 1 << 4,
    OFFER_NETWORKS = 1 << 5,
    OFFER_IDS = 1 << 6,
    OFFER_SERVERS = 1 << 7,
    OFFER_POLICIES = 1 << 8,
    OFFER_PATHS = 1 << 9,
    OFFER_LAUNCHERS = 1 << 10,
};

struct invocation;

struct verb {
    const char *name;
    const char *operands; /* for help */
    const char *summary;  /* NULL hides the verb */
    const char *details;  /* may be NULL */
    size_t min_operands;
    size_t max_operands;
    unsigned offers;          /* for the first operand */
    bool offers_for_each;     /* and for the others too */
    bool takes_options;       /* a server's options, and words after "--" */
    bool takes_only_options;  /* with `takes_options`: it refuses those words, -f and --exec */
    bool takes_image_options; /* of those options, the ones that change the image */
    bool takes_line;          /* with no SERVER, those words are the server's own command line */
    bool takes_file;          /* -f FILE, which `takes_options` implies */
    bool takes_http;          /* --http, and the flags that go with it */
    bool starts_no_server;    /* see struct overrides */
    bool refuses_repeats;     /* of its own flags, where otherwise the last value counts */
    int failure_status;       /* for every failure, usage too; 0 for the usual ones */
    struct flag flags[VERB_FLAGS_MAX];
    /* Returns the exit status, or -1 with `err` filled in. */
    int (*run)(const struct invocation *call, struct error *err);
};

struct invocation {
    const struct verb *verb;
    struct strv operands;
    struct overrides overrides;
    const char *file; /* of -f, or NULL */
    const char *flag_values[VERB_FLAGS_MAX];
    bool wants_help;
    struct endpoint_options http;
    struct strv stdio_words; /* the verb and its arguments as typed, without those of `http` */
    bool has_line;           /* see command_line.h */
    struct strv moved;       /* NAME=VALUE of the secrets that stood in that line */
};

#define FLAG_JSON                                                                                  \
    { "json", NULL, "Print JSON", 0 }

/* For a verb that takes no server's options. It stands for MCP_BOX_LAUNCHER. */
#define FLAG_LAUNCHER                                                                              \
    { "launcher", "LAUNCHER", "Where boxes run: docker, or kubernetes[:NAMESPACE]", 0 }

extern const struct flag flag_file;

/* In the order of `help`; ends in NULL. */
extern const struct verb *const verbs[];
/* The heading that `help` prints above this verb, if it is the first of a group; else NULL. */
const char *verb_heading(const struct verb *verb);
/* NULL, with a suggestion in `err`. */
const struct verb *verb_find(const char *name, struct error *err);
/* Whether the verb has a flag for this option of a server. */
bool verb_takes_option(const struct verb *verb, const struct option *option);
/* What follows the operands in a usage line; "" or a text that starts with a space. */
const char *verb_usage_ending(const struct verb *verb);
/* Counts through every flag that the verb takes, in the order of help. False past the last. */
bool verb_flag_at(const struct verb *verb, size_t index, struct flag *flag);

/* Reads what follows the verb. The caller frees the invocation, also after a failure. */
int invocation_parse(struct invocation *call, const struct verb *verb, char *const *args,
                     struct error *err);
void invocation_free(struct invocation *call);

/* The value of one of the verb's own flags: "" for a switch, NULL if it was not given. */
const char *invocation_flag(const struct invocation *call, const char *name);
/* The value of --launcher, as the verb's own flag or as a server's option; or NULL. */
const char *invocation_launcher(const struct invocation *call);
/* Whether --http was given. */
bool invocation_has_http(const struct invocation *call);
/* The servers and policies that can be named, with those of -f FILE if the user trusts it. */
int invocation_specset(const struct invocation *call, struct specset *specset, struct error *err);
/* The spec of the server called `server`, with the options given. */
int invocation_spec(const struct invocation *call, const char *server, struct spec *spec,
                    struct error *err);
/* Says what is wrong with the command line, and returns the status for that. */
int invocation_misuse(const struct verb *verb, const char *format, ...) PRINTF_LIKE(2, 3);

void help_print(const struct verb *verb);

extern const struct verb verb_adopt;
extern const struct verb verb_allow;
extern const struct verb verb_build;
extern const struct verb verb_call;
extern const struct verb verb_check;
extern const struct verb verb_complete;
extern const struct verb verb_completion;
extern const struct verb verb_config;
extern const struct verb verb_doctor;
extern const struct verb verb_diff;
extern const struct verb verb_dismiss;
extern const struct verb verb_help;
extern const struct verb verb_image_worker;
extern const struct verb verb_inspect;
extern const struct verb verb_list;
extern const struct verb verb_lock;
extern const struct verb verb_login;
extern const struct verb verb_logout;
extern const struct verb verb_logs;
extern const struct verb verb_manual;
extern const struct verb verb_prune;
extern const struct verb verb_ps;
extern const struct verb verb_rm;
extern const struct verb verb_run;
extern const struct verb verb_serve;
extern const struct verb verb_server;
extern const struct verb verb_stop;
extern const struct verb verb_tools;
extern const struct verb verb_trust;
extern const struct verb verb_undo;
extern const struct verb verb_version;
