#include "init/inbound.h"

#include "unit/unit.h"

TEST(a_listener_is_read_from_the_kernel_s_table) {
    static const struct {
        const char *line;
        uint16_t port;
    } cases[] = {
        {"  sl  local_address rem_address   st tx_queue rx_queue", 0},
        {"   0: 0100007F:0BB8 00000000:0000 0A 00000000:00000000 00:00000000", 3000},
        {"  12: 00000000:1F90 00000000:0000 0A 00000000:00000000 00:00000000", 8080},
        {"   0: 00000000000000000000000001000000:0BB9 00000000000000000000000000000000:0000 0A 0",
         3001},
        {"   1: 0100007F:0BB8 0100007F:9C40 01 00000000:00000000 00:00000000", 0}, /* connected */
        {"   2: 0100407F:01BB 00000000:0000 0A 00000000:00000000 00:00000000", 0}, /* a name's */
        {"   0: 0100007F:0BB8", 0},
        {"", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_uint_eq(inbound_listening_port(span_of(cases[i].line)), cases[i].port);
}
