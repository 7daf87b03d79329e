#include "mcp/methods.h"

#include "base/json.h"

static const struct {
    const char *name;
    unsigned traits;
} methods[MCP_METHOD_COUNT] = {
    [MCP_UNKNOWN] = {"", 0},

    [MCP_INITIALIZE] = {"initialize", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_DISCOVER] = {"server/discover", MCP_MODERN_ONLY | MCP_CACHEABLE | MCP_HOUSEKEEPING},
    [MCP_PING] = {"ping", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_TOOLS_LIST] = {"tools/list", MCP_CACHEABLE | MCP_HOUSEKEEPING},
    [MCP_TOOLS_CALL] = {"tools/call", MCP_MAY_ASK},
    [MCP_PROMPTS_LIST] = {"prompts/list", MCP_CACHEABLE},
    [MCP_PROMPTS_GET] = {"prompts/get", MCP_MAY_ASK},
    [MCP_RESOURCES_LIST] = {"resources/list", MCP_CACHEABLE},
    [MCP_TEMPLATES_LIST] = {"resources/templates/list", MCP_CACHEABLE},
    [MCP_RESOURCES_READ] = {"resources/read", MCP_MAY_ASK | MCP_CACHEABLE},
    [MCP_SUBSCRIBE] = {"resources/subscribe", MCP_LEGACY_ONLY},
    [MCP_UNSUBSCRIBE] = {"resources/unsubscribe", MCP_LEGACY_ONLY},
    [MCP_LISTEN] = {"subscriptions/listen", MCP_MODERN_ONLY | MCP_HOUSEKEEPING},
    [MCP_COMPLETE] = {"completion/complete", 0},
    [MCP_SET_LOG_LEVEL] = {"logging/setLevel", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_TASKS_GET] = {"tasks/get", MCP_HOUSEKEEPING},
    [MCP_TASKS_LIST] = {"tasks/list", MCP_HOUSEKEEPING},
    [MCP_TASKS_RESULT] = {"tasks/result", MCP_HOUSEKEEPING},
    [MCP_TASKS_UPDATE] = {"tasks/update", MCP_HOUSEKEEPING},
    [MCP_TASKS_CANCEL] = {"tasks/cancel", MCP_HOUSEKEEPING},

    [MCP_ROOTS_LIST] = {"roots/list", MCP_ASKS_CLIENT},
    [MCP_CREATE_MESSAGE] = {"sampling/createMessage", MCP_ASKS_CLIENT},
    [MCP_ELICIT] = {"elicitation/create", MCP_ASKS_CLIENT},

    [MCP_INITIALIZED] = {"notifications/initialized", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_CANCELLED] = {"notifications/cancelled", MCP_HOUSEKEEPING},
    [MCP_PROGRESS] = {"notifications/progress", MCP_HOUSEKEEPING},
    [MCP_LOG_MESSAGE] = {"notifications/message", 0},
    [MCP_ROOTS_CHANGED] = {"notifications/roots/list_changed", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_TOOLS_CHANGED] = {"notifications/tools/list_changed", 0},
    [MCP_PROMPTS_CHANGED] = {"notifications/prompts/list_changed", 0},
    [MCP_RESOURCES_CHANGED] = {"notifications/resources/list_changed", 0},
    [MCP_RESOURCE_UPDATED] = {"notifications/resources/updated", 0},
    [MCP_LISTEN_ACKNOWLEDGED] = {"notifications/subscriptions/acknowledged", MCP_MODERN_ONLY},
    [MCP_ELICITATION_COMPLETE] = {"notifications/elicitation/complete", MCP_LEGACY_ONLY},
    [MCP_TASK_STATUS] = {"notifications/tasks/status", MCP_LEGACY_ONLY | MCP_HOUSEKEEPING},
    [MCP_TASK_UPDATE] = {"notifications/tasks", MCP_MODERN_ONLY},
};

enum mcp_method mcp_method_named(const char *name) {
    for (enum mcp_method method = 0; method < MCP_METHOD_COUNT; method++)
        if (strcmp(name, methods[method].name) == 0)
            return method;
    return MCP_UNKNOWN;
}

const char *mcp_method_name(enum mcp_method method) {
    return methods[method].name;
}

bool mcp_method_is(enum mcp_method method, enum mcp_trait trait) {
    return (methods[method].traits & (unsigned)trait) != 0;
}

bool mcp_method_is_in_era(enum mcp_method method, bool is_modern) {
    return !mcp_method_is(method, is_modern ? MCP_LEGACY_ONLY : MCP_MODERN_ONLY);
}

const struct mcp_list_type mcp_lists[MCP_LIST_COUNT] = {
    [MCP_LIST_TOOLS] = {.method = MCP_TOOLS_LIST,
                        .changed = MCP_TOOLS_CHANGED,
                        .array = "tools",
                        .capability = "tools",
                        .filter = "toolsListChanged"},
    [MCP_LIST_PROMPTS] = {.method = MCP_PROMPTS_LIST,
                          .changed = MCP_PROMPTS_CHANGED,
                          .array = "prompts",
                          .capability = "prompts",
                          .filter = "promptsListChanged"},
    [MCP_LIST_RESOURCES] = {.method = MCP_RESOURCES_LIST,
                            .changed = MCP_RESOURCES_CHANGED,
                            .array = "resources",
                            .uri = "uri",
                            .capability = "resources",
                            .filter = "resourcesListChanged"},
    [MCP_LIST_TEMPLATES] = {.method = MCP_TEMPLATES_LIST,
                            .changed = MCP_RESOURCES_CHANGED,
                            .array = "resourceTemplates",
                            .uri = "uriTemplate",
                            .capability = "resources",
                            .filter = "resourcesListChanged"},
};

bool mcp_list_of(enum mcp_method method, enum mcp_list *list) {
    for (enum mcp_list each = 0; each < MCP_LIST_COUNT; each++) {
        if (mcp_lists[each].method == method) {
            *list = each;
            return true;
        }
    }
    return false;
}

static const char *const log_levels[] = {"debug", "info",     "notice", "warning",
                                         "error", "critical", "alert",  "emergency"};

int mcp_log_rank(struct span level) {
    for (size_t i = 0; i < COUNT_OF(log_levels); i++)
        if (json_string_is(level, log_levels[i]))
            return (int)i + 1;
    return 0;
}

const char *mcp_log_level(int rank) {
    return log_levels[rank - 1];
}
