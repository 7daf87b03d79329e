/* Runs the model's sequences. MCP_BOX_TEST_SEQUENCES sets how many, and TEST_SEED which. */
#include "unit/checkpoint/model.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "os/dirs.h"
#include "unit/checkpoint/small_disk.h"

#define SEQUENCES_DEFAULT 60
#define SEQUENCE_MAX_S 60 /* ends one that hangs */
#define CALLS_MAX 4
#define KILL_POINTS 14

struct model model;

enum layout {
    ROOMY,
    SMALL_WORKSPACE, /* the store is on another disk */
    ONE_SMALL_DISK,
};

static const struct {
    const char *name;
    size_t bytes;
} disks[] = {
    [ROOMY] = {"roomy", 64 * MIB},
    [SMALL_WORKSPACE] = {"small", MIB},
    [ONE_SMALL_DISK] = {"shared", 2 * MIB},
};

struct sequence {
    enum layout layout;
    char *disk;
    char *workspace;
    char *state;
    struct coverage coverage;
    uint64_t calls;
    struct selection selection;
    struct strv undos; /* their IDs, oldest first */
    bool was_forced;
    bool was_interrupted;
    bool is_held_up;
    struct snapshot start;
    struct snapshot before_undo;
    struct snapshot now;
};

/* How often each path through the test was taken. */
static struct { unsigned undone, refused, killed, full, damaged, held_up; } tally;

static bool has_small_disks;

void model_log(const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(&model.trace, format, args);
    va_end(args);
    buf_add_char(&model.trace, '\n');
}

void model_fail(const char *format, ...) {
    AUTO_BUF struct buf why = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&why, format, args);
    va_end(args);
    fputs(buf_str(&model.trace), stderr);
    ck_abort_msg("%s", buf_str(&why));
}

static bool one_in(size_t count) {
    return random_below(count) == 0;
}

static void set_up(struct sequence *sequence) {
    static const char *const modes[] = {"WAL",      "WAL",     "WAL",    "DELETE",
                                        "TRUNCATE", "PERSIST", "MEMORY", "OFF"};
    size_t draw = random_below(8);
    sequence->layout = has_small_disks && draw < COUNT_OF(disks) ? (enum layout)draw : ROOMY;
    sequence->disk = text_format("%s/%s", scratch_dir(), disks[sequence->layout].name);
    model.scratch = text_format("%s/%s", scratch_dir(), disks[ROOMY].name);
    sequence->workspace = text_format("%s/work", sequence->disk);
    sequence->state = text_format("%s/state", sequence->layout == ONE_SMALL_DISK ? sequence->disk
                                                                                 : model.scratch);
    model.store = text_format("%s/mcp-box/checkpoints", sequence->state);
    model.has_size_limit = one_in(2);
    sequence->coverage.max_file_bytes = model.has_size_limit ? MODEL_LIMIT_BYTES : 0;
    for (size_t i = 0; i < PROGRAM_DATABASES; i++)
        model.modes[i] = random_item(modes);
    ck_assert(mkdir(sequence->workspace, 0755) == 0 && chdir(sequence->workspace) == 0 &&
              setenv("XDG_STATE_HOME", sequence->state, 1) == 0);
    model_log("on the %s disk, %s a size limit", disks[sequence->layout].name,
              model.has_size_limit ? "with" : "without");
    edits_populate();
}

static void tear_down(struct sequence *sequence) {
    program_kill(&model.user);
    program_kill(&model.server);
    dirs_remove(sequence->workspace);
    dirs_remove(sequence->state);
    if (model.is_disk_full)
        small_disk_resize(sequence->disk, disks[sequence->layout].bytes);
    free(sequence->disk);
    free(sequence->workspace);
    free(sequence->state);
    strv_free(&sequence->undos);
    free(model.scratch);
    free(model.store);
    buf_free(&model.trace);
    strv_free(&model.users_texts);
    strv_free(&model.users_paths);
    model = (struct model){0};
}

/* Judges the outcome of a checkpoint, and notes what it could have seen. */
static bool checkpoint_was_taken(struct sequence *sequence, int result, const struct error *err) {
    if (result < 0)
        model_log(" no checkpoint: %s", err->text);
    if (result < 0 && !model.is_disk_full && !model.is_store_damaged)
        model_fail("a checkpoint failed for no reason");
    snapshot_take(&sequence->now);
    snapshot_note_states(&sequence->now);
    return result == 0;
}

static void pass_time(void) {
    for (size_t i = one_in(3) ? 1 + random_below(3) : 0; i > 0; i--)
        edit_as_user();
    if (one_in(16))
        edits_damage_store();
}

static void act_in_call(const struct sequence *sequence) {
    for (size_t i = 1 + random_below(4); i > 0; i--)
        (one_in(5) ? edit_as_user : edit_as_box)();
    if (sequence->layout == ROOMY || model.is_disk_full || one_in(2))
        return;
    bool with_noise = one_in(3);
    model_log(" the box fills the disk with %s", with_noise ? "noise" : "zeros");
    small_disk_fill(MODEL_FILLER, with_noise);
    model.is_disk_full = true;
    tally.full++;
}

/* False if mcp-box is killed during the call. */
static bool make_call(struct sequence *sequence, struct tracker *tracker) {
    AUTO_JTREE cJSON *files = cJSON_CreateObject();
    struct error err;
    model_log("call %llu", (unsigned long long)sequence->calls + 1);
    if (!checkpoint_was_taken(sequence, tracker_begin(tracker, sequence->calls + 1, &err), &err))
        return true;
    sequence->calls++;
    model.is_in_call = true;
    act_in_call(sequence);
    if (one_in(16))
        return false;
    model_log("the call ends");
    model.is_in_call = !checkpoint_was_taken(sequence, tracker_end(tracker, files, &err), &err);
    return true;
}

static void shut_down(struct sequence *sequence, struct tracker *tracker) {
    struct error err;
    model_log("the box shuts down");
    bool is_recorded = checkpoint_was_taken(sequence, tracker_stopping(tracker, &err), &err);
    if (is_recorded && !one_in(3))
        edits_close_databases(&model.server);
    program_kill(&model.server);
    model.is_in_call = !checkpoint_was_taken(sequence, tracker_finish(tracker, NULL, &err), &err);
}

static void run_box(struct sequence *sequence) {
    struct error err;
    struct tracker *tracker = model_open_box(sequence->workspace, &sequence->coverage, &err);
    checkpoint_was_taken(sequence, tracker != NULL ? 0 : -1, &err);
    sequence->start = sequence->now;
    bool is_alive = true;
    for (size_t i = 1 + random_below(CALLS_MAX); i > 0 && is_alive; i--) {
        pass_time();
        is_alive = make_call(sequence, tracker);
    }
    if (is_alive)
        shut_down(sequence, tracker);
    else
        model_log("mcp-box is killed");
    program_kill(&model.server);
    tracker_close(tracker);
    model.is_in_call = false;
}

static void note_new_undo(struct sequence *sequence) {
    AUTO_STRV struct strv ids = {0};
    struct error err;
    ck_assert(journal_list(&ids, &err) == 0);
    for (size_t i = 0; i < ids.len; i++)
        if (strcmp(ids.items[i], MODEL_BOX) != 0 && !strv_has(&sequence->undos, ids.items[i]))
            strv_add(&sequence->undos, ids.items[i]);
}

/* What holds however an undo ends. */
static void judge_state(struct sequence *sequence) {
    snapshot_take(&sequence->now);
    rule_databases_are_in_noted_states(&sequence->now);
    /* The lines that say what was read-only may all be among the damaged. */
    if (!model.is_journal_damaged || !sequence->was_forced)
        rule_read_only_is_same(&sequence->before_undo, &sequence->now);
}

static struct attempt attempt_undo(struct sequence *sequence, const char *id,
                                   struct selection selection, bool force) {
    model_log("undo %s, call %llu%s%s", id, (unsigned long long)selection.call,
              selection.all ? ", all" : "", force ? ", by force" : "");
    struct attempt attempt = model_undo(id, selection, force);
    model_log(" %s%s",
              attempt.has_failed   ? attempt.err.text
              : attempt.is_refused ? "refused"
                                   : "done",
              attempt.is_held_up ? "; held up" : "");
    judge_state(sequence);
    return attempt;
}

static struct attempt undo_box(struct sequence *sequence, bool force) {
    sequence->was_forced |= force;
    struct attempt attempt = attempt_undo(sequence, MODEL_BOX, sequence->selection, force);
    note_new_undo(sequence);
    sequence->is_held_up |= attempt.is_held_up;
    return attempt;
}

static void kill_an_undo(struct sequence *sequence) {
    unsigned nth = 1 + (unsigned)random_below(KILL_POINTS);
    sequence->was_forced = one_in(2);
    model_log("undo%s, to be killed at point %u", sequence->was_forced ? " by force" : "", nth);
    sequence->was_interrupted =
        model_undo_until_killed(MODEL_BOX, sequence->selection, sequence->was_forced, nth);
    tally.killed += sequence->was_interrupted;
    note_new_undo(sequence);
    judge_state(sequence);
}

static void make_room(void) {
    model_log("the user deletes " MODEL_FILLER);
    glob_t found = {0};
    if (glob(MODEL_FILLER "*", 0, NULL, &found) == 0) /* an undo may have moved it aside */
        for (size_t i = 0; i < found.gl_pathc; i++)
            (void)unlink(found.gl_pathv[i]);
    globfree(&found);
    strv_add(&model.users_paths, MODEL_FILLER);
    model.has_made_room = true;
}

/* An undo can free the room by itself when what filled the disk is in the store. */
static bool may_lack_room(const struct sequence *sequence) {
    return model.is_disk_full && (model.has_size_limit || sequence->selection.call != 0 ||
                                  sequence->layout == ONE_SMALL_DISK || model.is_store_damaged);
}

static void judge_finished_undo(const struct sequence *sequence) {
    /* If a damaged listing hides where a file came from, only the undo plan brings it back. */
    bool may_hide_a_move = model.has_moved_data && sequence->is_held_up;
    if (!sequence->was_forced && !sequence->selection.all && !may_hide_a_move)
        rule_users_data_is_kept(&sequence->before_undo, &sequence->now);
    if (sequence->selection.call == 0 && !sequence->is_held_up && !model.is_journal_damaged &&
        !(model.is_disk_full && sequence->layout == ONE_SMALL_DISK))
        rule_box_is_undone(&sequence->start, &sequence->now);
    tally.undone++;
    tally.held_up += sequence->is_held_up;
}

static void undo_until_done(struct sequence *sequence) {
    struct attempt attempt = undo_box(sequence, sequence->was_forced);
    if (attempt.is_refused && sequence->undos.len == 0)
        rule_same(&sequence->before_undo, &sequence->now);
    tally.refused += attempt.is_refused;
    if (attempt.is_refused)
        attempt = undo_box(sequence, true);
    if (attempt.has_failed && may_lack_room(sequence)) {
        make_room();
        /* In a step with no end, that deletion counts as the box's, and is undone too. */
        if (attempt.is_inexact)
            small_disk_resize(sequence->disk, disks[ROOMY].bytes);
        attempt = undo_box(sequence, true);
    }
    if (attempt.has_failed && !model.is_journal_damaged)
        model_fail("the undo failed: %s", attempt.err.text);
    if (!attempt.has_failed)
        judge_finished_undo(sequence);
}

/* Undoes each undo, the last first. The disk has to hold what the box had put there. */
static void reverse_undos(struct sequence *sequence) {
    if (model.is_disk_full)
        small_disk_resize(sequence->disk, disks[ROOMY].bytes);
    for (size_t i = sequence->undos.len; i-- > 0;) {
        const char *id = sequence->undos.items[i];
        bool needs_force =
            sequence->undos.len > 1 || sequence->was_interrupted || model.is_disk_full;
        struct attempt attempt = attempt_undo(sequence, id, (struct selection){0}, needs_force);
        if (attempt.has_failed || attempt.is_refused)
            model_fail("%s cannot be undone", id);
    }
    rule_all_data_is_kept(&sequence->before_undo, &sequence->now);
    if (!snapshot_has_large_file(&sequence->before_undo) && !model.is_disk_full &&
        model.user.pid == 0)
        rule_same(&sequence->before_undo, &sequence->now);
}

/* A program that had a database open all along loses nothing by going on. */
static void go_on_working(struct sequence *sequence) {
    uint64_t rows = 0;
    model_log("the user's program goes on");
    for (size_t slot = 0; slot < PROGRAM_DATABASES; slot++)
        rows |= edits_insert(&model.user, slot);
    edits_close_databases(&model.user);
    snapshot_take(&sequence->now);
    rule_rows_are_kept(rows, &sequence->now);
}

static void prepare_to_undo(struct sequence *sequence) {
    struct error err;
    pass_time();
    for (size_t i = one_in(8) ? 1 + random_below(4) : 0; i > 0; i--)
        edits_damage_store();
    tally.damaged += model.is_store_damaged;
    /* Only on a disk of Linux's own is an idle connection sure to be seen. */
    if (!has_small_disks || !one_in(4)) {
        if (one_in(2))
            edits_close_databases(&model.user);
        program_kill(&model.user);
    }
    if (one_in(4) && model_diff(MODEL_BOX, &err) < 0 && !model.is_journal_damaged &&
        !model.is_disk_full)
        model_fail("the diff failed: %s", err.text);
    sequence->selection.all = one_in(8);
    if (!sequence->selection.all && sequence->calls > 0 && one_in(4))
        sequence->selection.call = 1 + random_below(sequence->calls);
    snapshot_take(&sequence->before_undo);
    snapshot_note_states(&sequence->before_undo);
    sequence->now = sequence->before_undo;
}

static void run_sequence(struct sequence *sequence) {
    set_up(sequence);
    run_box(sequence);
    prepare_to_undo(sequence);
    if (one_in(4))
        kill_an_undo(sequence);
    if (!sequence->was_interrupted || one_in(2))
        undo_until_done(sequence);
    reverse_undos(sequence);
    if (model.user.pid != 0)
        go_on_working(sequence);
    tear_down(sequence);
}

static void make_disks(void) {
    has_small_disks = small_disks_begin("the model's full disks and idle connections");
    for (size_t i = 0; i < COUNT_OF(disks); i++) {
        AUTO_FREE char *folder = text_format("%s/%s", scratch_dir(), disks[i].name);
        if (has_small_disks)
            small_disk_mount(folder, disks[i].bytes);
        else
            ck_assert(mkdir(folder, 0755) == 0);
    }
}

static void on_alarm(int number) {
    (void)number;
    static const char text[] = "a sequence of the model hangs\n";
    if (write(STDERR_FILENO, model.trace.data, model.trace.len) >= 0)
        _exit(write(STDERR_FILENO, text, sizeof text - 1) < 0 ? 2 : 1);
    _exit(2);
}

TEST(nothing_is_lost_and_every_database_is_sound) {
    static struct sequence sequence;
    const char *setting = getenv("MCP_BOX_TEST_SEQUENCES");
    uint64_t count = SEQUENCES_DEFAULT;
    ck_assert_msg(setting == NULL || text_to_uint(span_of(setting), UINT32_MAX, &count),
                  "MCP_BOX_TEST_SEQUENCES must be a whole number");
    ck_assert(signal(SIGALRM, on_alarm) != SIG_ERR);
    make_disks();
    for (uint64_t i = 1; i <= count; i++) {
        alarm(SEQUENCE_MAX_S);
        sequence = (struct sequence){0};
        model_log("sequence %llu", (unsigned long long)i);
        run_sequence(&sequence);
    }
    small_disks_end();
    if (setting != NULL)
        printf("model: %llu sequences, %u undone, %u refused at first, %u killed, %u full, "
               "%u damaged, %u held up\n",
               (unsigned long long)count, tally.undone, tally.refused, tally.killed, tally.full,
               tally.damaged, tally.held_up);
    ck_assert(count < SEQUENCES_DEFAULT || (tally.undone > count / 2 && tally.refused > 0 &&
                                            tally.killed > 0 && tally.damaged > 0));
}
