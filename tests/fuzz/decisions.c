/* The file of stored decisions. Whatever it holds, it opens nothing on this machine. */
#include "spec/decisions.h"

#include "fuzz/fuzz.h"

FUZZ(input) {
    AUTO_DECISIONS struct decisions read = {0};
    if (decisions_parse(input, "notes", &read, NULL) < 0)
        return;
    require(read.len <= DECISIONS_MAX);
    for (size_t i = 0; i < read.len; i++)
        require(!read.items[i].host.may_be_private &&
                !host_rule_is_this_machine(&read.items[i].host));
    require(decisions_judge(&read, HOST_DOCKER_INTERNAL, PORT_HTTP) == STANDING_NONE);
}
