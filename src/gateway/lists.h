/* Fetches every page of the servers' lists, and merges them for the client. Its pages are our own,
 * and there is usually one, since many clients never ask for a second. */
#pragma once

#include "gateway/upstream.h"
#include "mcp/paging.h"

struct list_fetch {
    struct listing incoming;
    struct mcp_paging paging;
    int64_t started_at;
    bool is_open;
    bool is_stale;  /* the list changed while it was being fetched */
    bool has_ended; /* at least once */
    bool has_warned;
};

/* Start with {0}. */
struct lists {
    struct list_fetch fetches[GATEWAY_SERVERS_MAX][MCP_LIST_COUNT];
    bool has_changed[MCP_LIST_COUNT]; /* at some server; for the owner to reset */
};

/* Does nothing unless the server is ready, or if a fetch is open. */
void lists_fetch(struct lists *lists, struct upstream *server, enum mcp_list list);
void lists_take_page(struct lists *lists, struct upstream *server, enum mcp_list list,
                     const struct mcp_message *response);
/* Fetches the lists that a notification says have changed, if any. */
void lists_take_change(struct lists *lists, struct upstream *server, enum mcp_method method);
/* Ends the fetches from a server that has failed. It keeps its last lists. */
void lists_abandon(struct lists *lists, const struct upstream *server);

/* Whether the list is on its way, and the time to wait for it is not up. */
bool lists_awaits(const struct lists *lists, const struct upstream *server, enum mcp_list list);
/* The same, if the server has never given that list. */
bool lists_awaits_first(const struct lists *lists, const struct upstream *server,
                        enum mcp_list list);

/* Answers the client's request for a list with what the servers last gave. */
void lists_answer(struct peers *peers, const struct client_request *request);
