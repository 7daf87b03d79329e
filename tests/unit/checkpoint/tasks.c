#include "checkpoint/tasks.h"

#include <stdio.h>

#include "unit/unit.h"

static struct tasks tasks;

/* `members` is a message without its envelope. The result lasts until the next call. */
static const struct mcp_message *parse(const char *members) {
    static char line[512];
    static struct mcp_message message;
    const char *id = strstr(members, "\"method\"") == NULL ? "\"id\":1," : "";
    snprintf(line, sizeof line, "{\"jsonrpc\":\"2.0\",%s%s", id, members + strlen("{"));
    ck_assert_int_eq(mcp_parse(span_of(line), &message, NULL), 0);
    return &message;
}

static uint64_t ended_by(const char *members) {
    return tasks_take_ended(&tasks, parse(members));
}

TEST(a_task_is_open_until_a_message_shows_its_end) {
    ck_assert(tasks_add(&tasks, 1, parse("{\"result\":{\"task\":{\"taskId\":\"a\"}}}")));
    ck_assert(tasks_add(&tasks, 2, parse("{\"result\":{\"taskId\":\"b\"}}")));
    ck_assert(tasks_add(&tasks, 3, parse("{\"result\":{\"taskId\":\"c\"}}")));
    ck_assert_uint_eq(ended_by("{\"result\":{\"taskId\":\"a\",\"status\":\"working\"}}"), 0);
    ck_assert_uint_eq(ended_by("{\"result\":{\"taskId\":\"z\",\"status\":\"failed\"}}"), 0);
    ck_assert_uint_eq(ended_by("{\"result\":{\"taskId\":\"\\u0061\",\"status\":\"failed\"}}"), 1);
    ck_assert_uint_eq(ended_by("{\"method\":\"notifications/tasks/status\","
                               "\"params\":{\"taskId\":\"b\",\"status\":\"completed\"}}"),
                      2);
    ck_assert_uint_eq(ended_by("{\"result\":{\"content\":[],\"_meta\":{"
                               "\"io.modelcontextprotocol/related-task\":{\"taskId\":\"c\"}}}}"),
                      3);
    ck_assert_uint_eq(tasks.len, 0);
}

TEST(a_list_can_end_several_tasks) {
    const char *list = "{\"result\":{\"tasks\":[{\"taskId\":\"a\",\"status\":\"cancelled\"},"
                       "{\"taskId\":\"b\",\"status\":\"completed\"}]}}";
    ck_assert(tasks_add(&tasks, 1, parse("{\"result\":{\"taskId\":\"a\"}}")));
    ck_assert(tasks_add(&tasks, 2, parse("{\"result\":{\"taskId\":\"b\"}}")));
    for (uint64_t call = 1; call <= 3; call++)
        ck_assert_uint_eq(ended_by(list), call % 3);
}

TEST(a_task_with_no_id_or_past_the_limit_is_not_followed) {
    const char *answer = "{\"result\":{\"taskId\":\"a\"}}";
    ck_assert(!tasks_add(&tasks, 1, parse("{\"result\":{\"task\":{}}}")));
    for (uint64_t call = 1; call <= TASKS_MAX; call++)
        ck_assert(tasks_add(&tasks, call, parse(answer)));
    ck_assert(!tasks_add(&tasks, TASKS_MAX + 1, parse(answer)));
}
