#include "mcp/pending.h"

#include "unit/unit.h"

#define AUTO_PENDING AUTO(mcp_pending_free)

static struct mcp_open_request *add(struct mcp_pending *pending, int64_t number, size_t data_size) {
    struct mcp_id id = mcp_id_of(number);
    return mcp_pending_add(pending, mcp_id_view(&id), MCP_PING, data_size, NULL);
}

TEST(the_table_agrees_with_a_list_in_order_of_arrival) {
    AUTO_PENDING struct mcp_pending pending = {0};
    int64_t open[1500];
    size_t count = 0;
    for (int i = 0; i < 6000; i++) {
        int64_t number = (int64_t)random_below(COUNT_OF(open));
        struct mcp_id id = mcp_id_of(number);
        size_t at = 0;
        while (at < count && open[at] != number)
            at++;
        struct mcp_open_request *added = add(&pending, number, sizeof number);
        ck_assert((added != NULL) == (at == count));
        if (added != NULL) {
            *(int64_t *)added->data = open[count++] = number;
            continue;
        }
        free(mcp_pending_take(&pending, mcp_id_view(&id)));
        memmove(&open[at], &open[at + 1], (--count - at) * sizeof *open);
    }
    ck_assert_uint_eq(pending.count, count);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE struct mcp_open_request *oldest = mcp_pending_take_oldest(&pending);
        ck_assert_int_eq(*(int64_t *)oldest->data, open[i]);
    }
    ck_assert_ptr_null(mcp_pending_take_oldest(&pending));
}

TEST(a_number_that_is_written_in_another_way_only_resembles_an_id) {
    AUTO_PENDING struct mcp_pending pending = {0};
    add(&pending, 20, 0);
    ck_assert_ptr_null(mcp_pending_find(&pending, span_of("2e1")));
    ck_assert_ptr_null(mcp_pending_take_resembling(&pending, span_of("20.5")));
    ck_assert_ptr_null(mcp_pending_take_resembling(&pending, SPAN_NONE));
    AUTO_FREE struct mcp_open_request *meant =
        mcp_pending_take_resembling(&pending, span_of("2e1"));
    assert_span(meant->id, "20");
}

TEST(a_subscription_awaits_no_answer) {
    AUTO_PENDING struct mcp_pending pending = {0};
    mcp_pending_add(&pending, span_of("\"l\""), MCP_LISTEN, 0, NULL);
    ck_assert(!mcp_pending_awaits_answers(&pending));
    add(&pending, 1, 0);
    free(mcp_pending_take(&pending, span_of("\"\\u006c\"")));
    ck_assert(pending.count == 1 && mcp_pending_awaits_answers(&pending));
}

TEST(the_table_is_bounded) {
    AUTO_PENDING struct mcp_pending pending = {0};
    for (int64_t number = 0; number <= MCP_PENDING_MAX; number++)
        add(&pending, number, 0);
    ck_assert_uint_eq(pending.count, MCP_PENDING_MAX);
}
