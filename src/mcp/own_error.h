/* The errors that mcp-box itself answers with. A person knows one by the prefix of its text, and a
 * program by the member "mcp-box" of its `data`. The relay lets no server's error keep either. */
#pragma once

#include "mcp/write.h"

#define MCP_OWN_PREFIX "mcp-box: "
#define MCP_OWN_MARK "mcp-box"
#define MCP_SERVER_LABEL "the server says: " /* put before a server's imitation of either */

const struct mcp_message *mcp_write_own_error(struct mcp_draft *draft, struct span id,
                                              enum mcp_code code, const char *text);
void mcp_send_own_error(const struct mcp_sink *sink, struct span id, enum mcp_code code,
                        const char *text);

/* Answers an unreadable line, under its id if it has one that can be repeated. A batch gets a batch
 * with an error for each of its requests, which stages see as one error with no id. */
const struct mcp_message *mcp_write_refusal(struct mcp_draft *draft,
                                            const struct mcp_message *unreadable, const char *text);
/* Answers a request that names a revision which we do not speak. */
const struct mcp_message *mcp_write_unsupported_revision(struct mcp_draft *draft,
                                                         const struct mcp_message *request);

/* Whether a response's error is ours. Trust this only for what has come through a relay. */
bool mcp_error_is_own(struct span error);
/* Appends an error's text; of ours, without the prefix. */
void mcp_error_text(struct span error, struct buf *out);

/* Whether a JSON string begins with our prefix, whatever its escapes, case and spacing. */
bool mcp_begins_like_ours(struct span string);
/* Labels whatever in a server's failure could pass for ours. The response is an error or a tool's
 * failed result, and its line is the splice's original. */
void mcp_label_imitations(struct splice *splice, const struct mcp_message *response);
