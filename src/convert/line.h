/* A command line with what is known of how it is started, and the paths that its words name. */
#pragma once

#include "spec/layer.h"

struct command_line {
    const struct strv *argv;
    /* The variables that it is started with, and that mcp-box will be started with in its place:
     * NAME=VALUE, or NAME for one that the client passes on. May be NULL. */
    const struct strv *variables;
    const char *folder;  /* where it starts; NULL if nobody can tell */
    const char *project; /* what ${workspaceFolder} stands for; NULL if nobody can tell */
    /* It is in a project's file. So it may be a stranger's, and has to hold on other machines. */
    bool is_shared;

    /* Whether the client fills in a part of this text before it starts the line. May be NULL. */
    bool (*is_filled_in)(const void *client, const char *text);
    /* Appends the text as the client would fill it in now. False if it has guessed at a part. */
    bool (*fill_in)(const void *client, const char *text, struct buf *out);
    const void *client;
    /* It is a client's entry, which is to be rewritten. So secrets can leave its arguments, and
     * folders can be made for it. */
    bool is_entry;
    bool follows_projects; /* the client starts it in whichever project is open */

    /* The options that the user has added; may be NULL. They are not copied, but a path that they
     * mount is left to them. */
    const struct layer *options;
    bool is_read_only; /* a ceiling allows no writable mount */
};

/* The absolute path that a word of the line stands for, for the caller to free. NULL if it depends
 * on something that only the client knows. */
char *convert_path(const struct command_line *line, const char *word, struct error *err);
/* Whether the word is spelled as a path: it starts with /, ~, . or a name for one of those. */
bool is_spelled_as_path(const struct command_line *line, const char *word);
/* If the word starts with the client's name for the project, such as ${workspaceFolder}, the rest
 * of it. Otherwise NULL. */
const char *spelled_in_project(const struct command_line *line, const char *word);
/* Whether it is spelled from the folder that the line starts in, or from the project. */
bool is_spelled_relative(const struct command_line *line, const char *word);
bool is_filled_in(const struct command_line *line, const char *text);
/* Whether a word names something that exists. */
bool names_a_file(const struct command_line *line, const char *word);
/* Spells a path in the home folder as ~/..., which holds for another user too. One in `project`, or
 * elsewhere, stays as it is. The caller frees the result. */
char *path_from_home(const char *path, const char *project);
/* Appends a regular file of at most 1 MiB. */
int read_plain_file(const char *path, struct buf *text, struct error *err);
