#include "run/path_watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "mcp/own_error.h"
#include "mounts/alerts.h"

/* In a path scan's units of work, of which a millisecond does about a thousand. So calls at a
 * model's pace each get their searches, and a flood of calls gives them about 2% of its time. */
#define SEARCH_BASE_COST 4000
#define ALLOWANCE_PER_MS 20
#define ALLOWANCE_MAX 300000
/* Only the user changes the host's own files, so a burst of messages searches them once. */
#define HOST_SEARCH_GAP_MS 500

#define NEWS_MAX 8      /* lines in one result */
#define ALERTS_MAX 4096 /* from one run */

static bool is_command(const struct path_watch *watch) {
    return watch->recorder->plan->spec->is_command;
}

/* The box may have chosen the name, so it is redacted and its escapes are defused. */
static void put_path(const struct path_watch *watch, const char *path, struct buf *out) {
    AUTO_BUF struct buf redacted = {0};
    redact_text(watch->recorder->redactor, span_of(path), true, &redacted);
    text_put_safe_line(out, buf_view(&redacted));
}

static void warn(struct path_watch *watch, const char *subject, const char *rest) {
    AUTO_BUF struct buf text = {0};
    put_path(watch, subject, &text);
    buf_add_str(&text, rest);
    recorder_warn(watch->recorder, buf_view(&text));
}

static void add_news(struct path_watch *watch, const char *line) {
    if (strv_has(&watch->news, line))
        return;
    if (watch->news.len < NEWS_MAX)
        strv_add(&watch->news, line);
    else
        watch->news_left_out++;
}

static void raise_alert(struct path_watch *watch, const char *path, bool is_new) {
    struct alert alert = {path, watch->recorder->plan->id, is_new, watch->paths.box_is_working};
    struct error err;
    bool is_another = !alerts_has(path);
    if (is_another && watch->alerts == ALERTS_MAX)
        return;
    watch->alerts += is_another;
    if (alerts_raise(&alert, &err) < 0)
        warn(watch, err.text, ", so `ps` and `doctor` will not show that change");
}

/* A change between calls is most often the user's editor at work, so it is said once a path. */
static void on_changed(void *context, const char *path, bool is_new) {
    struct path_watch *watch = context;
    if (!watch->paths.box_is_working && !is_new && alerts_has(path))
        return;
    AUTO_BUF struct buf text = {0};
    put_path(watch, path, &text);
    buf_printf(&text,
               " %s while the box could write there; programs on the host trust that path, so "
               "look at it before you use the folder",
               is_new ? "appeared" : "changed");
    recorder_warn(watch->recorder, buf_view(&text));
    add_news(watch, buf_str(&text));
    raise_alert(watch, path, is_new);
}

int path_watch_begin(struct path_watch *watch, struct error *err) {
    const struct plan *plan = watch->recorder->plan;
    /* A checkout that caused a restart may have written the file since the last box ended. */
    watched_paths_read(&watch->paths);
    watch->paths.spec = plan->spec;
    watch->paths.mounts = &plan->mounts;
    watch->paths.changed = on_changed;
    watch->paths.context = watch;
    watch->paths.box_is_working = is_command(watch);
    buf_clear(&watch->exposed);
    watch->allowance = ALLOWANCE_MAX;
    watch->allowance_at = watch->host_searched_at = clock_ms();
    hidden_watch_begin(&watch->hidden, &plan->spec->hide, &plan->mounts, &plan->protection.hidden);
    return watched_paths_set(&watch->paths, &plan->protection.paths, err);
}

static void search(struct path_watch *watch) {
    struct error gap;
    size_t work = 0;
    bool includes_host =
        watch->owes_the_host && clock_ms() - watch->host_searched_at >= HOST_SEARCH_GAP_MS;
    if (watched_paths_search(&watch->paths, includes_host, &work, &gap) < 0 &&
        strcmp(gap.text, watch->gap.text) != 0) {
        watch->gap = gap;
        warn(watch, gap.text, ". The box may have hidden one there");
    }
    watch->allowance -= SEARCH_BASE_COST + (int64_t)work;
    if (includes_host) {
        watch->host_searched_at = clock_ms();
        watch->owes_the_host = false;
    }
    watch->owes_a_search = watch->owes_the_host;
}

/* Whether it searched. */
static bool search_or_put_off(struct path_watch *watch) {
    int64_t now = clock_ms();
    watch->allowance += (now - watch->allowance_at) * ALLOWANCE_PER_MS;
    watch->allowance_at = now;
    if (watch->allowance > ALLOWANCE_MAX)
        watch->allowance = ALLOWANCE_MAX;
    watch->owes_a_search = true;
    if (watch->allowance < 0)
        return false;
    search(watch);
    return true;
}

/* A box with no writable folder watches no path, and has nowhere to make a protected one. */
static void look_closely(struct path_watch *watch) {
    if (watch->paths.len == 0)
        return;
    if (search_or_put_off(watch))
        watched_paths_read(&watch->paths);
    else
        watched_paths_read_quickly(&watch->paths);
}

static void look_for_hidden(struct path_watch *watch) {
    struct error gap;
    if (hidden_watch_look(&watch->hidden, watch->paths.box_is_working, &gap) == 0 ||
        strcmp(gap.text, watch->hidden_gap.text) == 0)
        return;
    watch->hidden_gap = gap;
    warn(watch, gap.text, ". Until then, a new file there may not be hidden");
}

static void glance_at_hidden(struct path_watch *watch) {
    hidden_watch_glance(&watch->hidden);
    if (!is_command(watch) || watch->hidden.exposed == NULL || watch->has_told_of_hidden)
        return;
    watch->has_told_of_hidden = true;
    warn(
        watch, watch->hidden.exposed,
        " is no longer hidden, as it was replaced on the host; start the command again to hide it");
}

/* A path that the user has looked at is theirs, and the box must not change it unseen. */
static void take_back_dismissed(struct path_watch *watch) {
    for (size_t i = 0; i < watch->paths.len; i++) {
        struct watched_path *watched = &watch->paths.items[i];
        if (watched->is_left_to_box && !alerts_has(watched->path))
            watched->is_left_to_box = false;
    }
}

void path_watch_tick(struct path_watch *watch) {
    if (watch->owes_a_search)
        search_or_put_off(watch);
    watched_paths_glance(&watch->paths);
    glance_at_hidden(watch);
    take_back_dismissed(watch);
}

void path_watch_before_input(struct path_watch *watch) {
    watch->owes_the_host = true;
    look_closely(watch);
    look_for_hidden(watch);
    take_back_dismissed(watch);
}

void path_watch_call_begins(struct path_watch *watch) {
    watch->open_calls++;
    watch->paths.box_is_working = true;
}

void path_watch_call_ends(struct path_watch *watch) {
    look_closely(watch);
    look_for_hidden(watch);
    watch->paths.box_is_working = --watch->open_calls > 0;
}

int path_watch_take_loss(struct path_watch *watch, struct span target, struct error *err) {
    const struct mounts *mounts = watch->paths.mounts;
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (mount->role != MOUNT_PROTECTED || !span_is(target, mount->target))
            continue;
        watched_paths_lose(&watch->paths, mount->source);
        if (is_command(watch))
            warn(watch, mount->source,
                 " is no longer read-only in the box, as happens when it is replaced on the host; "
                 "start the command again to protect it");
        return 0;
    }
    return error_set(err, "it named a protected path that it does not have");
}

void path_watch_box_ended(struct path_watch *watch) {
    if (watch->paths.len > 0)
        search(watch);
    watched_paths_read(&watch->paths);
}

bool path_watch_needs_restart(struct path_watch *watch) {
    const char *path = watched_paths_exposed(&watch->paths);
    if (path != NULL && watch->exposed.len == 0)
        buf_add_str(&watch->exposed, path);
    return watch->exposed.len > 0 || watch->hidden.exposed != NULL;
}

void path_watch_tell_of_restart(struct path_watch *watch) {
    struct buf *text = &watch->restart_news;
    buf_clear(text);
    bool is_to_hide = watch->hidden.exposed != NULL;
    buf_printf(text, "the server was restarted to %s ", is_to_hide ? "hide" : "protect");
    put_path(watch, is_to_hide ? watch->hidden.exposed : buf_str(&watch->exposed), text);
    buf_printf(text,
               ", which was not %s in its box; its processes, and what it kept in memory or in "
               "/tmp, are gone",
               is_to_hide ? "hidden" : "read-only");
    recorder_warn(watch->recorder, buf_view(text));
}

static void begin_line(struct buf *note) {
    buf_add_str(note, note->len > 0 ? "\n" MCP_OWN_PREFIX : MCP_OWN_PREFIX);
}

void path_watch_put_news(const struct path_watch *watch, struct buf *note) {
    if (watch->restart_news.len > 0) {
        begin_line(note);
        buf_add_span(note, buf_view(&watch->restart_news));
    }
    for (size_t i = 0; i < watch->news.len; i++) {
        begin_line(note);
        buf_printf(note, "tell the user: %s", watch->news.items[i]);
    }
    if (watch->news_left_out > 0) {
        begin_line(note);
        buf_printf(note, "and %zu more such changes; `mcp-box doctor` lists them",
                   watch->news_left_out);
    }
}

void path_watch_clear_news(struct path_watch *watch) {
    buf_free(&watch->restart_news);
    strv_free(&watch->news);
    watch->news_left_out = 0;
}

void path_watch_free(struct path_watch *watch) {
    watched_paths_free(&watch->paths);
    hidden_watch_free(&watch->hidden);
    buf_free(&watch->exposed);
    path_watch_clear_news(watch);
}
