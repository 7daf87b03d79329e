#include "init/self_check.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "init/probe.h"
#include "wire/setup.h"

#define MOUNT_TABLE_MAX_BYTES (8 * MIB)
#define UNLIMITED_FROM ((uint64_t)1 << 62) /* cgroup v1 writes no limit as a huge one */

PRINTF_LIKE(4, 5)
static void report(struct init_channel *channel, bool passed, const char *name, const char *format,
                   ...) {
    AUTO_BUF struct buf finding = {0};
    buf_printf(&finding, "%c%s%c", passed ? '+' : '-', name, '\0');
    va_list args;
    va_start(args, format);
    buf_vprintf(&finding, format, args);
    va_end(args);
    init_channel_send(channel, FRAME_PROBE, STREAM_NONE,
                      span_head(buf_view(&finding), FRAME_MAX_BYTES));
}

static void check_control(const struct control *control, struct init_channel *channel) {
    bool holds = control->holds();
    report(channel, holds, control->name, "%s", holds ? control->if_so : control->otherwise);
}

static void check_user(const char *expected, struct init_channel *channel) {
    char user[32];
    snprintf(user, sizeof user, "%u:%u", (unsigned)geteuid(), (unsigned)getegid());
    bool is_expected = span_is(span_of(expected), user);
    report(channel, is_expected, "user", "%s%s", user,
           is_expected ? "" : ", which is not the caller");
}

/* The number in a cgroup file's `index`th word; 0 if it is "max", negative or missing. */
static uint64_t read_number(const char *v2_name, const char *v1_name, int index) {
    AUTO_BUF struct buf text = {0};
    probe_read_cgroup(v2_name, v1_name, &text);
    struct span rest = text_trim(buf_view(&text));
    struct span word = SPAN_NONE;
    for (int i = 0; i <= index; i++)
        text_split(&rest, ' ', &word);
    uint64_t number;
    return text_to_uint(word, UNLIMITED_FROM, &number) ? number : 0;
}

static uint64_t read_millicpus(void) {
    uint64_t quota = read_number("cpu.max", "cpu/cpu.cfs_quota_us", 0);
    uint64_t period = read_number("cpu.max", "cpu/cpu.cfs_period_us", 1);
    return period > 0 && quota < UNLIMITED_FROM / 1000 ? quota * 1000 / period : 0;
}

static void check_limit(const char *name, const char *asked_text, uint64_t found, uint64_t per_unit,
                        const char *unit, struct init_channel *channel) {
    uint64_t asked = 0;
    text_to_uint(span_of(asked_text), UINT64_MAX, &asked);
    if (found == 0)
        report(channel, asked == 0, name, "no limit%s", asked == 0 ? ", as asked" : "");
    else
        report(channel, asked == 0 || found <= asked, name, "%.10g%s%s",
               (double)found / (double)per_unit, unit,
               asked == 0 || found <= asked ? "" : ", which is more than was asked for");
}

static bool is_mount_point(const struct buf *table, const char *path) {
    AUTO_BUF struct buf field = {0};
    buf_add_char(&field, ' ');
    for (const char *at = path; *at != '\0'; at++) {
        if (strchr(" \t\n\\", *at) != NULL)
            buf_printf(&field, "\\%03o", *at);
        else
            buf_add_char(&field, *at);
    }
    /* The mount point is the only path that the options follow. */
    buf_add_str(&field, " r");
    return !field.failed && strstr(buf_str(table), buf_str(&field)) != NULL;
}

/* Some shared folders ignore a cover's mode. It is empty all the same. */
static void check_hidden(const char *name, const char *path, bool read_only,
                         struct init_channel *channel) {
    const char *found = access(path, R_OK) < 0 ? "cannot be read" : "covered";
    report(channel, read_only, name, "%s", read_only ? found : "writable");
}

static void check_mount(const struct buf *table, const char *field, struct init_channel *channel) {
    enum setup_mode mode = (enum setup_mode)field[0];
    const char *path = field + (field[0] != '\0');
    const char *kind = mode == MODE_PROTECTED ? "protected"
                       : mode == MODE_HIDDEN  ? "hidden"
                                              : "mount";
    AUTO_FREE char *label = text_format("%s %s", kind, path);
    const char *name = label != NULL ? label : path;
    struct statvfs status;
    if (!is_mount_point(table, path) || statvfs(path, &status) < 0) {
        report(channel, false, name, "not mounted");
        return;
    }
    bool read_only = (status.f_flag & ST_RDONLY) != 0;
    bool no_exec = (status.f_flag & ST_NOEXEC) != 0;
    if (mode == MODE_PINNED)
        report(channel, true, name, "cannot be renamed");
    else if (mode == MODE_HIDDEN)
        check_hidden(name, path, read_only, channel);
    else if (mode == MODE_NO_EXEC)
        report(channel, no_exec, name, "%s", no_exec ? "not executable" : "executable");
    else
        report(channel, read_only == (mode != MODE_WRITABLE), name, "%s",
               read_only ? "read-only" : "writable");
}

static void check_limits(struct span setup, struct init_channel *channel) {
    check_limit("memory limit", setup_get(setup, SETUP_MEMORY),
                read_number("memory.max", "memory/memory.limit_in_bytes", 0), MIB, " MiB", channel);
    check_limit("CPU limit", setup_get(setup, SETUP_MILLICPUS), read_millicpus(), 1000, "",
                channel);
    check_limit("process limit", setup_get(setup, SETUP_PIDS),
                read_number("pids.max", "pids/pids.max", 0), 1, "", channel);
}

/* A kernel of its own hides the host's filter and limits from a box, so the host judges those. */
void check_box(struct span setup, struct init_channel *channel) {
    bool has_own_kernel = setup_get(setup, SETUP_OWN_KERNEL) != NULL;
    for (size_t i = 0; i < COUNT_OF(probe_controls); i++)
        check_control(&probe_controls[i], channel);
    if (!has_own_kernel)
        check_control(&probe_seccomp, channel);
    check_user(setup_get(setup, SETUP_USER), channel);
    if (setup_get(setup, SETUP_ISOLATED) != NULL)
        check_control(&probe_isolation, channel);
    else
        report(channel, true, probe_isolation.name, "unfiltered, as asked");

    if (!has_own_kernel)
        check_limits(setup, channel);

    AUTO_BUF struct buf table = {0};
    (void)file_read("/proc/self/mountinfo", MOUNT_TABLE_MAX_BYTES, &table, NULL);
    for (const char *field; (field = setup_next(&setup, SETUP_MOUNT)) != NULL;)
        check_mount(&table, field, channel);
}
