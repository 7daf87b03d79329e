#include "base/file.h"
#include "endpoint/legacy.h"
#include "endpoint/modern.h"
#include "unit/unit.h"

#define ROOTS_REQUEST "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"roots/list\"}"
#define REQUESTS 40000 /* more than are held for a client that has no stream open */

/* Returns by how much the child's backlog has grown. */
static size_t send_requests(struct session *session) {
    struct mcp_message request;
    size_t before = child_backlog(&session->child);
    ck_assert_int_eq(mcp_parse(span_of(ROOTS_REQUEST), &request, NULL), 0);
    for (int i = 0; i < REQUESTS; i++)
        session->era->route(session, &request);
    return child_backlog(&session->child) - before;
}

static void assert_refusals_are_bounded(const struct session_era *era) {
    static const struct stream_events events = {0};
    static const char filler[64 * KIB];
    struct session *session = NEW(struct session);
    uv_loop_t loop;
    int ends[2];
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    ck_assert_int_eq(fd_socket_pair(ends), 0);
    session->era = era;
    session->child.socket = stream_open(&loop, ends[0], &events, NULL, NULL);
    while (child_backlog(&session->child) == 0)
        stream_write(session->child.socket, (struct span){filler, sizeof filler}, SPAN_NONE);
    ck_assert_uint_gt(send_requests(session), 0);

    while (child_backlog(&session->child) < MESSAGE_MAX_BYTES)
        stream_write(session->child.socket, (struct span){filler, sizeof filler}, SPAN_NONE);
    ck_assert_uint_eq(send_requests(session), 0);

    stream_close(session->child.socket);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    fd_close(&ends[1]);
    session_destroy(session);
}

TEST(refusals_do_not_pile_up_for_a_legacy_server_that_does_not_read) {
    assert_refusals_are_bounded(&legacy_era);
}

TEST(refusals_do_not_pile_up_for_a_modern_server_that_does_not_read) {
    assert_refusals_are_bounded(&modern_era);
}
