#include "engine/events.h"

#include "base/lines.h"
#include "base/text.h"

#define EVENT_MAX_BYTES MIB

struct follower {
    struct lines lines;
    event_handler handler;
    void *context;
    struct engine_call caller; /* as it was given, for its `produce` */
};

static int consume(void *context, struct span bytes, struct error *err) {
    struct follower *follower = context;
    struct span line;
    while (lines_next(&follower->lines, &bytes, &line) != LINE_NONE) {
        AUTO_JTREE cJSON *event = cJSON_ParseWithLength(line.ptr, line.len);
        const char *failure = jtree_text(jtree_get(event, "errorDetail"), "message");
        if (failure[0] == '\0')
            failure = jtree_text(event, "error");
        if (failure[0] != '\0')
            return error_set(err, "%.*s", SPAN_ARG(text_trim(span_of(failure))));
        if (event != NULL)
            follower->handler(follower->context, event);
    }
    return 0;
}

static ssize_t produce(void *context, char *bytes, size_t capacity, struct error *err) {
    const struct engine_call *caller = &((struct follower *)context)->caller;
    return caller->produce(caller->context, bytes, capacity, err);
}

int events_follow(const struct engine *engine, struct engine_call *call, const struct buf *path,
                  event_handler handler, void *context, struct error *err) {
    if (buf_check(path, err) < 0)
        return -1;
    struct follower follower = {{.max_bytes = EVENT_MAX_BYTES}, handler, context, *call};
    struct engine_call wrapped = *call;
    wrapped.consume = consume;
    wrapped.produce = call->produce != NULL ? produce : NULL;
    wrapped.context = &follower;
    int result = engine_call(engine, &wrapped, err, "%s", buf_str(path));
    if (result == 0)
        result = consume(&follower, span_of("\n"), err);
    call->status = wrapped.status;
    lines_free(&follower.lines);
    return result;
}
