#include "launcher/kubernetes/names.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alphabet.h"

#define PREFIX "mcp-box-"
#define SUFFIX_MAX_BYTES 16
#define NAME_CHARACTERS LOWER DIGITS "-"

struct object_name object_name_make(const char *stem, struct span suffix) {
    suffix = span_head(suffix, SUFFIX_MAX_BYTES);
    size_t room = OBJECT_NAME_MAX_BYTES - strlen(PREFIX "-") - suffix.len;
    struct object_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%.*s-%.*s", (int)room, stem, SPAN_ARG(suffix));
    for (char *at = name.text; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
        if (strchr(NAME_CHARACTERS, *at) == NULL)
            *at = '-';
    }
    return name;
}

bool object_name_is_valid(const char *name) {
    size_t len = strspn(name, NAME_CHARACTERS);
    return len > 0 && len <= OBJECT_NAME_MAX_BYTES && name[len] == '\0' && name[0] != '-' &&
           name[len - 1] != '-';
}
