#include "checkpoint/tasks.h"

#include "mcp/era.h"

#define RELATED_TASK MCP_META "related-task"

/* An ID may be long, and spelled with other escapes each time. */
static bool read_id(struct span task, struct digest *id) {
    AUTO_BUF struct buf text = {0};
    if (!json_string(json_get(task, "taskId"), &text) || text.failed)
        return false;
    *id = sha256_of(buf_view(&text));
    return true;
}

static struct span task_in(struct span result) {
    struct span task = json_get(result, "task");
    return json_type(task) == JSON_OBJECT ? task : result;
}

bool tasks_add(struct tasks *tasks, uint64_t call, const struct mcp_message *answer) {
    struct open_task task = {.call = call};
    if (tasks->len == TASKS_MAX || !read_id(task_in(answer->result), &task.id))
        return false;
    tasks->items[tasks->len++] = task;
    return true;
}

static uint64_t take(struct tasks *tasks, struct span task) {
    struct digest id;
    if (!read_id(task, &id))
        return 0;
    for (size_t i = 0; i < tasks->len; i++) {
        uint64_t call = tasks->items[i].call;
        if (strcmp(tasks->items[i].id.hex, id.hex) != 0)
            continue;
        tasks->items[i] = tasks->items[--tasks->len];
        return call;
    }
    return 0;
}

static uint64_t take_if_ended(struct tasks *tasks, struct span task) {
    struct span status = json_get(task, "status");
    bool has_ended = json_string_is(status, "completed") || json_string_is(status, "failed") ||
                     json_string_is(status, "cancelled");
    return has_ended ? take(tasks, task) : 0;
}

/* The answer to tasks/result has no status, and comes only once the task has ended. */
static uint64_t take_from_result(struct tasks *tasks, struct span result) {
    if (json_type(json_get(result, "content")) == JSON_ARRAY)
        return take(tasks, json_get(json_get(result, "_meta"), RELATED_TASK));
    uint64_t call = take_if_ended(tasks, task_in(result));
    struct span task;
    for (struct json_cursor at = json_items(json_get(result, "tasks"));
         call == 0 && json_next_item(&at, &task);)
        call = take_if_ended(tasks, task);
    return call;
}

uint64_t tasks_take_ended(struct tasks *tasks, const struct mcp_message *message) {
    if (tasks->len == 0)
        return 0;
    if (message->method == MCP_TASK_STATUS || message->method == MCP_TASK_UPDATE)
        return take_if_ended(tasks, message->params);
    return take_from_result(tasks, message->result);
}
