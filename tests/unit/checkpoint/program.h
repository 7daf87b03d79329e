/* Another process that uses SQLite databases, as the user's program or a box's server would. It
 * has to be another: closing any descriptor of a file drops a process's locks on it. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

#define PROGRAM_DATABASES 2

enum order_kind {
    ORDER_INSERT, /* commits a row, and changes the others */
    ORDER_BEGIN,  /* leaves a transaction open that has spilled to the disk */
    ORDER_READ,
    ORDER_CHECKPOINT, /* of the WAL */
    ORDER_CLOSE,
};

struct order {
    enum order_kind kind;
    size_t slot;   /* which of the program's connections; it is opened if need be */
    char path[32]; /* from the current folder */
    char mode[16]; /* the journal's */
    unsigned row;  /* below 64 */
    size_t bytes;  /* of the row */
};

/* {0} has not started yet. */
struct program {
    pid_t pid;
    int socket;
};

/* Waits for the order to be done, and returns whether SQLite did it. */
bool program_do(struct program *program, const struct order *order);
/* With SIGKILL, which leaves WALs and hot journals behind. */
void program_kill(struct program *program);

/* Opens a copy of a database, made in the folder `scratch`, as SQLite would after a crash. Sets a
 * bit in *rows for each row. False unless it passes integrity_check. */
bool program_inspect(const char *path, const char *scratch, uint64_t *rows);
