/* Looks after what a command leaves running (`server &`) once its call is answered. */
#pragma once

#include <sys/types.h>

/* Takes over a pipe and discards what arrives, so that its writers neither block nor die. */
void shell_background_drain(int *fd);
/* Remembers the process group, if it still has members. */
void shell_background_track(pid_t group);
/* Kills the groups that are remembered. */
void shell_background_kill(void);
