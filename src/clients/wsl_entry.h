/* Entries of a client that runs on Windows, while we run in WSL. Such an entry starts us through
 * wsl.exe, and only the variables that its WSLENV names cross over. */
#pragma once

#include "clients/entry_parts.h"

#define WSL_ENTRY_VARIABLE "WSLENV"

/* Appends the command line that the client has to run. */
void wsl_entry_wrap(const char *distro, const struct strv *command, struct strv *argv);
/* Appends WSLENV=..., unless there is no variable to name. The variables of `old`, the entry that
 * this one takes the place of, stay in the file and so are named too. */
void wsl_entry_name_variables(const struct client_entry *entry, const struct client_entry *old,
                              struct strv *env);

/* If the entry has wsl.exe run a command in our distribution, leaves just that command. */
void wsl_entry_unwrap(struct client_entry *entry);
/* For a client on Windows, spells each path such as C:\x as Linux does. */
void wsl_entry_to_linux(const struct target *target, struct client_entry *entry);
