/* The converter's own state, and what its readers share. A reader takes the words that follow its
 * program's name. It sets the conversion's source and options, and adds the server's arguments. */
#pragma once

#include "convert/conversion.h"
#include "convert/line.h"

struct reading {
    struct command_line line; /* its folder follows `cd` and flags such as --directory */
    struct conversion *conversion;
    const char *program;    /* as the line names it */
    char *folder;           /* what line.folder points to, once that has changed */
    struct strv assigned;   /* NAME=VALUE that the line itself sets, as with `env` */
    bool names_variables;   /* the server gets only those that the line names, as under docker */
    bool is_in_project;     /* a Python project provides the modules, as under `uv run` */
    bool wants_module;      /* -m was given, so the next word is a Python module */
    struct strv node_flags; /* those that have to reach Node in the box */
    struct strv named;      /* the secrets and NAMEs that docker's flags have asked for */
    struct strv provided;   /* the paths that a reader has mounted itself */
    int depth;              /* of wrappers within wrappers */
};

typedef int reader(struct reading *reading, char *const *args, struct error *err);

/* Reads a whole command, which ends in NULL, with the reader for its program. */
reader read_command;

reader read_npx, read_npm, read_node, read_bun;   /* node.c */
reader read_uvx, read_uv, read_pipx, read_python; /* python.c */
reader read_docker;                               /* docker.c */
reader read_shell, read_env, read_cmd;            /* wrapper.c */
reader read_program;                              /* program.c */
reader read_mcp_remote;                           /* mcp_remote.c */

/* Reads a shell script as a wrapper. ERROR_UNSUPPORTED if it does more than start one command, and
 * could as well run in a box itself. */
int read_wrapper_script(struct reading *reading, const char *path, char *const *args,
                        struct error *err);
/* Reads a line of shell, as after `sh -c`. `args` are added to its last command. */
int read_shell_line(struct reading *reading, const char *text, char *const *args,
                    struct error *err);
/* Reads a program of an installed Python package. Returns 1, 0 if `path` is no such thing, or -1.
 */
int read_python_program(struct reading *reading, const char *path, struct error *err);

/* Gives the server the variables of the file that `word` names. Its secrets stay in the file. */
int read_env_file(struct reading *reading, const char *word, struct error *err);

/* A flag that is not known could change what runs, so it is a reason to refuse the line. */
struct known_flag {
    const char *names; /* each between spaces; NULL ends a table */
    bool takes_value;
    /* It gets the value, or the whole word of a flag that takes none. NULL if a box makes the flag
     * needless. */
    int (*apply)(struct reading *reading, const char *value, struct error *err);
};

/* Takes the flags off the front of `args`, and a "--" that follows them. */
int take_flags(struct reading *reading, const struct known_flag *flags, char *const **args,
               struct error *err);
/* The same, but it fails if no word follows. */
int take_flags_before_word(struct reading *reading, const struct known_flag *flags,
                           char *const **args, struct error *err);
/* Takes the first word off `args` if it is one of `names`, each of which is between spaces. */
bool take_word(char *const **args, const char *names);
bool is_among(const char *word, const char *names);

bool has_source(const struct reading *reading);
int set_source(struct reading *reading, const char *prefix, const char *text, struct error *err);
/* The source is the user's own code, at the path that `word` names. `language` is for a case in
 * which the files could say otherwise, or NULL. */
int set_own_code(struct reading *reading, const char *word, const char *language,
                 struct error *err);
/* Appends where the box sees the script that set_own_code was given. */
int add_own_script(struct reading *reading, struct error *err);
int set_program(struct reading *reading, const char *value, struct error *err);
int set_folder(struct reading *reading, const char *value, struct error *err);
void add_arguments(struct reading *reading, char *const *args);
