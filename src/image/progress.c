#include "image/progress.h"

#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/say.h"

#define RECORD_MAX_BYTES (2 * KIB)
#define LOG_MAX_BYTES (16 * MIB) /* details stop here, so a noisy build cannot fill the disk */
#define METER_INTERVAL_MS 100
#define METER_CELLS 30
#define REMINDER_INTERVAL_MS 15000
#define ERASE_LINE "\r\x1b[K"

void progress_report(enum progress_kind kind, const char *format, ...) {
    static atomic_size_t logged_bytes; /* the thread that fills an upload reports too */
    if ((kind == PROGRESS_DETAIL || kind == PROGRESS_METER) && logged_bytes > LOG_MAX_BYTES)
        return;
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);

    AUTO_BUF struct buf record = {0};
    buf_add_char(&record, (char)kind);
    text_put_safe_line(&record, buf_view(&text));
    buf_truncate(&record, utf8_head(buf_view(&record), RECORD_MAX_BYTES).len);
    buf_add_char(&record, '\n');
    logged_bytes += record.len;
    /* If the log cannot be written, those who wait see no outcome, and say so. */
    (void)fd_write_all(STDOUT_FILENO, buf_view(&record), -1);
}

void progress_meter(int64_t done, int64_t total) {
    static int64_t next_ms;
    if (clock_ms() < next_ms && done != total)
        return;
    next_ms = clock_ms() + METER_INTERVAL_MS;
    double done_mib = (double)done / (double)MIB;
    if (total <= 0 || done < 0 || done > total) {
        progress_report(PROGRESS_METER, "%.1f MiB", done_mib);
        return;
    }
    char bar[METER_CELLS + 1] = "";
    memset(bar, '#', (size_t)((double)done / (double)total * METER_CELLS));
    progress_report(PROGRESS_METER, "[%-*s] %.1f of %.1f MiB", METER_CELLS, bar, done_mib,
                    (double)total / (double)MIB);
}

struct progress_view progress_view_begin(void) {
    return (struct progress_view){.lines.max_bytes = RECORD_MAX_BYTES,
                                  .step_began_ms = clock_ms(),
                                  .failure = {.text = "it stopped without a result"}};
}

static void erase_passing_line(struct progress_view *view) {
    if (view->has_passing_line)
        say_raw(span_of(ERASE_LINE));
    view->has_passing_line = false;
}

static void show_in_passing(struct progress_view *view, struct span text) {
    buf_clear(&view->latest);
    buf_add_span(&view->latest, text);
    struct winsize size = {0};
    if (!say_may_decorate(STDERR_FILENO) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 ||
        size.ws_col < 8)
        return;
    AUTO_BUF struct buf line = {0};
    AUTO_BUF struct buf safe = {0};
    text_put_safe_line(&safe, text);
    buf_printf(&line, ERASE_LINE "  %.*s", SPAN_ARG(utf8_head(buf_view(&safe), size.ws_col - 3U)));
    say_raw(buf_view(&line));
    view->has_passing_line = true;
}

static void take_record(struct progress_view *view, struct span record) {
    struct span text = span_skip(record, 1);
    switch (record.ptr[0]) {
    case PROGRESS_STEP:
        erase_passing_line(view);
        view->recent_count = 0;
        view->step_began_ms = clock_ms();
        buf_clear(&view->latest);
        say("%.*s", SPAN_ARG(text));
        break;
    case PROGRESS_METER:
        show_in_passing(view, text);
        break;
    case PROGRESS_DONE:
        view->done = true;
        break;
    case PROGRESS_FAILED:
        view->done = false;
        error_format(&view->failure, "%.*s", SPAN_ARG(text));
        break;
    default: {
        struct buf *slot = &view->recent[view->recent_count++ % PROGRESS_RECENT_LINES];
        buf_clear(slot);
        buf_add_span(slot, text_trim(record));
        show_in_passing(view, buf_view(slot));
    }
    }
}

void progress_view_feed(struct progress_view *view, struct span bytes) {
    struct span record;
    for (enum line_kind kind; (kind = lines_next(&view->lines, &bytes, &record)) != LINE_NONE;)
        if (kind == LINE_WHOLE && record.len > 0)
            take_record(view, record);
}

void progress_view_remind(struct progress_view *view, int64_t now_ms) {
    int64_t step_ms = now_ms - view->step_began_ms;
    if (view->has_passing_line || step_ms < REMINDER_INTERVAL_MS ||
        now_ms - view->reminded_ms < REMINDER_INTERVAL_MS)
        return;
    view->reminded_ms = now_ms;
    say("still working after %d s%s%s", (int)(step_ms / 1000), view->latest.len > 0 ? ": " : "",
        buf_str(&view->latest));
}

int progress_view_end(struct progress_view *view, struct error *err) {
    erase_passing_line(view);
    size_t first = view->recent_count - min_size(view->recent_count, PROGRESS_RECENT_LINES);
    for (size_t i = first; !view->done && i < view->recent_count; i++)
        say("  %s", buf_str(&view->recent[i % PROGRESS_RECENT_LINES]));
    for (size_t i = 0; i < PROGRESS_RECENT_LINES; i++)
        buf_free(&view->recent[i]);
    buf_free(&view->latest);
    lines_free(&view->lines);
    return view->done ? 0 : error_copy(err, &view->failure);
}
