#include "os/timestamp.h"

#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define AGE_MAX 1000000

int64_t timestamp_now_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct timestamp timestamp_at(int64_t unix_ms) {
    struct timestamp stamp = {""};
    time_t seconds = (time_t)(unix_ms > 0 ? unix_ms / 1000 : 0);
    struct tm parts;
    size_t len = gmtime_r(&seconds, &parts) != NULL
                     ? strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &parts)
                     : 0;
    snprintf(stamp.text + len, sizeof stamp.text - len, ".%03dZ",
             unix_ms > 0 ? (int)(unix_ms % 1000) : 0);
    return stamp;
}

struct timestamp timestamp_now(void) {
    return timestamp_at(timestamp_now_ms());
}

static bool parse_age(struct span text, int64_t *unix_ms) {
    static const char units[] = "smhd";
    static const int64_t unit_s[] = {1, 60, 3600, 86400};
    const char *unit = text.len > 0 ? span_find(span_of(units), text.ptr[text.len - 1]) : NULL;
    uint64_t count;
    if (unit == NULL || !text_to_uint(span_head(text, text.len - 1), AGE_MAX, &count))
        return false;
    *unix_ms = timestamp_now_ms() - (int64_t)count * unit_s[unit - units] * 1000;
    return true;
}

static bool parse_date(const char *text, int64_t *unix_ms) {
    struct tm parts = {.tm_isdst = -1};
    uint64_t ms = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest != NULL && (*rest == 'T' || *rest == ' '))
        rest = strptime(rest + 1, "%H:%M", &parts);
    if (rest != NULL && *rest == ':')
        rest = strptime(rest + 1, "%S", &parts);
    if (rest != NULL && *rest == '.' && strlen(rest) > 3 &&
        text_to_uint((struct span){rest + 1, 3}, 999, &ms))
        rest += 4;
    if (rest == NULL || (*rest != '\0' && strcmp(rest, "Z") != 0))
        return false;
    *unix_ms = (int64_t)(*rest == 'Z' ? timegm(&parts) : mktime(&parts)) * 1000 + (int64_t)ms;
    return true;
}

int timestamp_parse(const char *text, int64_t *unix_ms, struct error *err) {
    if (parse_age(span_of(text), unix_ms) || parse_date(text, unix_ms))
        return 0;
    return error_set(err,
                     "'%s' is not a time; write it like 15m, 2h, 30d, 2026-01-31 or "
                     "'2026-01-31 09:30'",
                     text);
}

void timestamp_put_local(struct buf *out, const char *stored) {
    int64_t unix_ms = 0;
    bool is_time = parse_date(stored, &unix_ms);
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts;
    char text[32];
    is_time = is_time && localtime_r(&seconds, &parts) != NULL &&
              strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts) > 0;
    buf_add_str(out, is_time ? text : "?");
}
