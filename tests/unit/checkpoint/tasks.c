#include "checkpoint/tasks.h"

#include "unit/unit.h"

static struct tasks tasks;

static uint64_t ended_by(const char *message) {
    return tasks_take_ended(&tasks, span_of(message));
}

TEST(a_task_is_open_until_a_message_shows_its_end) {
    ck_assert(tasks_add(&tasks, 1, span_of("{\"result\":{\"task\":{\"taskId\":\"a\"}}}")));
    ck_assert(tasks_add(&tasks, 2, span_of("{\"result\":{\"taskId\":\"b\"}}")));
    ck_assert(tasks_add(&tasks, 3, span_of("{\"result\":{\"taskId\":\"c\"}}")));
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
    ck_assert(tasks_add(&tasks, 1, span_of("{\"result\":{\"taskId\":\"a\"}}")));
    ck_assert(tasks_add(&tasks, 2, span_of("{\"result\":{\"taskId\":\"b\"}}")));
    for (uint64_t call = 1; call <= 3; call++)
        ck_assert_uint_eq(ended_by(list), call % 3);
}

TEST(a_task_with_no_id_or_past_the_limit_is_not_followed) {
    struct span answer = span_of("{\"result\":{\"taskId\":\"a\"}}");
    ck_assert(!tasks_add(&tasks, 1, span_of("{\"result\":{\"task\":{}}}")));
    for (uint64_t call = 1; call <= TASKS_MAX; call++)
        ck_assert(tasks_add(&tasks, call, answer));
    ck_assert(!tasks_add(&tasks, TASKS_MAX + 1, answer));
}
