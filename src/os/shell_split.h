/* Reads a shell command just far enough to tell which files it may name. Nothing is run. */
#pragma once

#include "base/strv.h"

#define SHELL_WORDS_MAX 4096

/* Appends the command's words, without their quotes and with our own variables put in. A word that
 * could be a command itself, as after `sh -c`, is followed by its own words. Where a path starts
 * with something unknown, as in $(pwd)/x, that counts as ".". The list fails past the limit. */
void shell_split(struct span command, struct strv *words);
