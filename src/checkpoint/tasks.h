/* Calls that a server answered with a task, and whose work therefore goes on. It reads the
 * server's messages in the forms of 2025-11-25 and of the later extension. {0} is an empty list. */
#pragma once

#include "mcp/message.h"
#include "os/sha256.h"

#define TASKS_MAX 256

struct tasks {
    struct open_task {
        uint64_t call;
        struct digest id;
    } items[TASKS_MAX];
    size_t len;
};

/* `answer` is the response that began the task. False if it names none, or too many are open. */
bool tasks_add(struct tasks *tasks, uint64_t call, const struct mcp_message *answer);
/* If `message` shows that an open task has ended, removes that task and returns its call's number.
 * Otherwise 0. A message may end several. */
uint64_t tasks_take_ended(struct tasks *tasks, const struct mcp_message *message);
