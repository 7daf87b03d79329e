/* The model test: random sequences of calls, edits, faults and undos, judged by looking at the
 * workspace without the code under test. The workspace is the current folder. */
#pragma once

#include "checkpoint/tracker.h"
#include "checkpoint/undo.h"
#include "os/sha256.h"
#include "unit/checkpoint/program.h"
#include "unit/unit.h"

#define MODEL_BOX "box-000001"
#define MODEL_READ_ONLY "sub/.git" /* a nested repository, which the box cannot write */
#define MODEL_FILLER "z.log"
#define MODEL_LIMIT_BYTES (24 * KIB)
#define MODEL_ENTRIES_MAX 128

/* A path as it was found. A database's WAL, journal and index have entries too. */
struct entry {
    char path[128];
    struct digest contents; /* empty for a folder */
    size_t bytes;
    bool is_database; /* its main file */
    uint64_t rows;
};

struct snapshot {
    struct entry entries[MODEL_ENTRIES_MAX];
    size_t len;
};

/* What has happened in the sequence in progress. */
extern struct model {
    char *scratch;
    char *store;
    struct buf trace;
    struct program user;
    struct program server;
    const char *modes[PROGRAM_DATABASES];
    unsigned next_row;
    unsigned next_text;
    bool has_size_limit;
    bool is_in_call;
    bool is_disk_full;
    bool has_made_room; /* the user deleted what filled the disk */
    bool has_moved_data;
    bool is_store_damaged;
    bool is_journal_damaged;
    /* What the user wrote while no call was open: digests of contents, and rows. */
    struct strv users_texts;
    uint64_t users_rows;
    struct strv users_paths;            /* which the user touched while no call was open */
    uint64_t states[MODEL_ENTRIES_MAX]; /* each set of rows that a checkpoint saw */
    size_t state_count;
} model;

void model_log(const char *format, ...) PRINTF_LIKE(1, 2);
/* Ends the test, with the sequence so far. */
void model_fail(const char *format, ...) PRINTF_LIKE(1, 2);

/* model_edits.c */

void edits_populate(void);
void edit_as_user(void);
void edit_as_box(void);
void edits_damage_store(void);
void edits_close_databases(struct program *program);
/* Returns the row's bit, or 0 if SQLite refused it. */
uint64_t edits_insert(struct program *program, size_t slot);

/* model_rules.c. Each rule fails the test if it is broken. */

/* Every database passes integrity_check. */
void snapshot_take(struct snapshot *snapshot);
bool snapshot_has_large_file(const struct snapshot *snapshot);
/* Notes the databases' rows as states that an undo may go back to. */
void snapshot_note_states(const struct snapshot *snapshot);
void rule_same(const struct snapshot *before, const struct snapshot *after);
void rule_read_only_is_same(const struct snapshot *before, const struct snapshot *after);
void rule_databases_are_in_noted_states(const struct snapshot *snapshot);
/* What the user wrote while no call was open is still somewhere. */
void rule_users_data_is_kept(const struct snapshot *before, const struct snapshot *after);
void rule_all_data_is_kept(const struct snapshot *before, const struct snapshot *after);
void rule_rows_are_kept(uint64_t rows, const struct snapshot *snapshot);
/* Each covered file that the user has not touched is as at the start. */
void rule_box_is_undone(const struct snapshot *start, const struct snapshot *after);

/* model_undo.c */

struct attempt {
    bool is_refused;
    bool has_failed;
    bool is_held_up;
    bool is_inexact;
    struct error err;
};

struct tracker *model_open_box(const char *workspace, const struct coverage *coverage,
                               struct error *err);
/* As the verb does it. */
struct attempt model_undo(const char *id, struct selection selection, bool force);
/* The same in a process that is killed at its `nth` rename or removal. False if it ended first. */
bool model_undo_until_killed(const char *id, struct selection selection, bool force, unsigned nth);
/* Makes every patch, as `diff` does. */
int model_diff(const char *id, struct error *err);
