/* The readers of what an entry's values hold: a file of variables, a client's references, hosts. */
#include "adopt/named_hosts.h"
#include "base/text.h"
#include "clients/fill_in.h"
#include "convert/env_file.h"
#include "fuzz/fuzz.h"

FUZZ(input) {
    AUTO_STRV struct strv variables = {0};
    AUTO_NAMED_HOSTS struct named_hosts hosts = {0};
    env_file_parse(input, &variables);
    named_hosts_find(&variables, &hosts);
    for (size_t i = 0; i < hosts.public_or_local.len; i++)
        require(strpbrk(hosts.public_or_local.items[i], "/@ ") == NULL);

    AUTO_FREE char *text = text_copy(input);
    for (size_t i = 0; i < client_count; i++) {
        AUTO_BUF struct buf filled = {0};
        bool is_known = fill_in(&(struct filling){.client = &clients[i]}, text, &filled);
        require(client_would_expand(&clients[i], text) ||
                (is_known && strcmp(buf_str(&filled), text) == 0));
    }
}
