/* The checkpoints of one box or one undo: boxes/ID.jsonl in the store. The first line names the
 * workspace and what is covered. Each later line is a checkpoint, which ends one step and begins
 * the next, or a call that joined the step in progress. Its writer keeps the file locked.
 *
 * A checkpoint may say where the box could not write, in the step that it ends and from then on.
 * A line's last member is a checksum. */
#pragma once

#include "checkpoint/barriers.h"
#include "checkpoint/item.h"
#include "spec/coverage.h"

#define JOURNAL_SUFFIX ".jsonl"

enum step_kind {
    STEP_NONE,     /* nothing follows */
    STEP_IDLE,     /* no call was open: the user's doing, or a background process's */
    STEP_CALLS,    /* a call, calls that overlapped, a command or an undo */
    STEP_SHUTDOWN, /* from telling the server to end until it had */
};

struct journal_step {
    enum step_kind kind;
    uint64_t first_call; /* 0 outside STEP_CALLS */
    uint64_t last_call;
    struct item before;
    struct item after;
    int64_t began_ms; /* time of day */
    int64_t ended_ms;
    size_t barriers;     /* see journal_barriers */
    bool is_open;        /* it has no `after` */
    bool is_late;        /* `after` was taken some time after the step had ended */
    bool has_lost_lines; /* so it may stand for several steps, of any kind */
};

/* Start with {0}. */
struct journal {
    char *id;
    char *workspace;
    struct coverage coverage;
    int64_t created_ms;
    struct journal_step *steps;
    size_t len;
    struct barriers *barrier_sets;
    size_t barrier_set_count;
    size_t damaged_lines; /* which were passed over */
    bool takes_turns; /* its writer waits for an undo (turn.h), which earlier releases did not */
    bool is_damaged;  /* why it failed to load */
};

/* A checkpoint, as it is written. */
struct mark {
    struct item tree;
    enum step_kind next;
    uint64_t call;                   /* that begins the next step, or 0 */
    bool is_late;                    /* said of the step that ends */
    const struct barriers *barriers; /* NULL if they are as before */
};

#define AUTO_JOURNAL AUTO(journal_free)
void journal_free(struct journal *journal);

/* Writing, under the store's lock. journal_create returns a descriptor that holds the file's own
 * lock. */
int journal_create(const struct store *store, const char *id, const char *workspace,
                   const struct coverage *coverage, struct error *err);
int journal_mark(int fd, const struct mark *mark, struct error *err);
int journal_join(int fd, uint64_t call, struct error *err);
/* For one that never got a checkpoint. */
void journal_remove(const struct store *store, const char *id);

/* An unfinished last line is ignored, and a damaged one after the first is counted. */
int journal_parse(struct span text, struct journal *journal, struct error *err);
int journal_load(const struct store *store, const char *id, struct journal *journal,
                 struct error *err);

/* Whether it has ended, and left the workspace other than it found it. */
bool journal_step_has_changes(const struct journal_step *step);
/* Where the box could not write during a step. */
const struct barriers *journal_barriers(const struct journal *journal,
                                        const struct journal_step *step);

/* Appends the IDs that have a journal. Creates nothing. */
int journal_list(struct strv *ids, struct error *err);
/* When it was begun, as a time of day. 0 if it cannot be read. Creates nothing. */
int64_t journal_created_ms(const char *id);
/* The caller frees it. */
char *journal_path(const struct store *store, const char *id);

bool journal_is_in_use(const struct store *store, const char *id);
/* Takes the file's lock, and returns the descriptor that holds it. Fails while its box runs. */
int journal_claim(const struct store *store, const char *id, struct error *err);
