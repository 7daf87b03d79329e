/* The one table of MCP's methods, and the lists that a server can have. */
#pragma once

#include "base/span.h"

enum mcp_method {
    MCP_UNKNOWN, /* any other method; also what a response has */

    /* Requests of a client. */
    MCP_INITIALIZE,
    MCP_DISCOVER,
    MCP_PING, /* a server may send it too */
    MCP_TOOLS_LIST,
    MCP_TOOLS_CALL,
    MCP_PROMPTS_LIST,
    MCP_PROMPTS_GET,
    MCP_RESOURCES_LIST,
    MCP_TEMPLATES_LIST,
    MCP_RESOURCES_READ,
    MCP_SUBSCRIBE,
    MCP_UNSUBSCRIBE,
    MCP_LISTEN,
    MCP_COMPLETE,
    MCP_SET_LOG_LEVEL,
    MCP_TASKS_GET,
    MCP_TASKS_LIST,
    MCP_TASKS_RESULT,
    MCP_TASKS_UPDATE,
    MCP_TASKS_CANCEL,

    /* Requests of a server. */
    MCP_ROOTS_LIST,
    MCP_CREATE_MESSAGE,
    MCP_ELICIT,

    /* Notifications. */
    MCP_INITIALIZED,
    MCP_CANCELLED,
    MCP_PROGRESS,
    MCP_LOG_MESSAGE,
    MCP_ROOTS_CHANGED,
    MCP_TOOLS_CHANGED,
    MCP_PROMPTS_CHANGED,
    MCP_RESOURCES_CHANGED,
    MCP_RESOURCE_UPDATED,
    MCP_LISTEN_ACKNOWLEDGED,
    MCP_ELICITATION_COMPLETE,
    MCP_TASK_STATUS, /* the legacy era's */
    MCP_TASK_UPDATE, /* the modern era's */

    MCP_METHOD_COUNT,
};

enum mcp_trait {
    MCP_LEGACY_ONLY = 1 << 0,
    MCP_MODERN_ONLY = 1 << 1,
    MCP_MAY_ASK = 1 << 2,      /* a modern server may answer it with input_required */
    MCP_ASKS_CLIENT = 1 << 3,  /* a server asks the client for input with it */
    MCP_CACHEABLE = 1 << 4,    /* its modern result has to say how long it may be cached */
    MCP_HOUSEKEEPING = 1 << 5, /* any client of tools needs it, and it does no tool's work */
};

/* MCP_UNKNOWN unless the name is spelled exactly. */
enum mcp_method mcp_method_named(const char *name);
/* "" for MCP_UNKNOWN. */
const char *mcp_method_name(enum mcp_method method);
bool mcp_method_is(enum mcp_method method, enum mcp_trait trait);
bool mcp_method_is_in_era(enum mcp_method method, bool is_modern);

/* The last two share a capability, a notification and a filter. */
enum mcp_list {
    MCP_LIST_TOOLS,
    MCP_LIST_PROMPTS,
    MCP_LIST_RESOURCES,
    MCP_LIST_TEMPLATES,
    MCP_LIST_COUNT,
};

struct mcp_list_type {
    enum mcp_method method;
    enum mcp_method changed; /* the notification */
    const char *array;       /* the result's member that holds the items */
    const char *uri;         /* an item's member that identifies it; NULL where its name does */
    const char *capability;  /* without which a server has no such list */
    const char *filter;      /* asks for the notification in subscriptions/listen */
};

extern const struct mcp_list_type mcp_lists[MCP_LIST_COUNT];

/* Finds the list that a method asks for. False if it asks for none. */
bool mcp_list_of(enum mcp_method method, enum mcp_list *list);

/* From 1 for the JSON string "debug" up to 8 for "emergency"; 0 for what is no log level. */
int mcp_log_rank(struct span level);
/* The name of a rank from 1 to 8. */
const char *mcp_log_level(int rank);
