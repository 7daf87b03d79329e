#include "gateway/state.h"

#include <inttypes.h>

static const char *const log_levels[] = {"debug", "info",     "notice", "warning",
                                         "error", "critical", "alert",  "emergency"};

int envelope_log_rank(struct span level) {
    for (size_t i = 0; i < COUNT_OF(log_levels); i++)
        if (json_string_is(level, log_levels[i]))
            return (int)i + 1;
    return 0;
}

const char *envelope_log_level(int rank) {
    return log_levels[rank - 1];
}

void envelope_put_capabilities(struct buf *out, struct span capabilities) {
    struct span extensions = json_get(capabilities, "extensions");
    buf_add_char(out, '{');
    json_build_copy_except(out, capabilities, KEYS("tasks", "extensions"));
    if (extensions.ptr != NULL) {
        buf_add_str(out, "\"extensions\":{");
        json_build_copy_except(out, extensions, KEYS(META_PREFIX "tasks"));
        json_build_close(out, '}');
    }
    json_build_finish(out);
}

static void put_modern_keys(struct buf *out, const struct gateway *gateway, const struct call *call,
                            struct span meta) {
    bool is_its_own = call != NULL && call->is_modern;
    buf_add_str(out, "\"" META_PREFIX "protocolVersion\":\"" MODERN_VERSION "\",");
    json_build_put(out, META_PREFIX "clientInfo", buf_view(&gateway->client_info));
    buf_add_str(out, "\"" META_PREFIX "clientCapabilities\":");
    envelope_put_capabilities(out, is_its_own ? json_get(meta, META_PREFIX "clientCapabilities")
                                              : buf_view(&gateway->capabilities));
    buf_add_char(out, ',');
    int rank = is_its_own ? call->log_rank : gateway->log_rank;
    if (call != NULL && rank != 0)
        json_build_put_string(out, META_PREFIX "logLevel", span_of(envelope_log_level(rank)));
}

void envelope_put(struct buf *out, const struct member *member, const struct call *call,
                  struct span meta) {
    size_t start = out->len;
    buf_add_str(out, "\"_meta\":{");
    size_t empty = out->len;
    json_build_copy_except(out, meta,
                           KEYS("progressToken", META_PREFIX "protocolVersion",
                                META_PREFIX "clientCapabilities", META_PREFIX "clientInfo",
                                META_PREFIX "logLevel"));
    if (call != NULL && call->progress.text[0] != '\0')
        buf_printf(out, "\"progressToken\":%" PRId64 ",", call->first_id);
    if (member->is_modern)
        put_modern_keys(out, member->gateway, call, meta);
    if (out->len == empty)
        buf_truncate(out, start);
    else
        json_build_close(out, '}');
}
