#include "fuzz/fuzz.h"

#include "checkpoint/dirlist.h"

FUZZ(input) {
    AUTO_DIRLIST struct dirlist listing = {0};
    struct error err;
    if (dirlist_parse(input, &listing, &err) < 0)
        return;
    for (size_t i = 0; i < listing.len; i++) {
        const char *name = listing.items[i].name;
        require(name[0] != '\0' && strcmp(name, "..") != 0 && strchr(name, '/') == NULL);
        require(dirlist_find(&listing, name) == &listing.items[i].item);
        AUTO_BUF struct buf printed = {0};
        item_put_path(&printed, "a/", name);
        require(strpbrk(buf_str(&printed), "\x1b\n\r") == NULL);
    }
}
