#include "os/program.h"

#include <unistd.h>

#include "base/text.h"
#include "os/env.h"
#include "os/path.h"

static char *find_in(struct span folder, const char *name) {
    if (!span_starts(folder, "/") && !span_starts(folder, "~/"))
        return NULL;
    AUTO_FREE char *spelled = text_format("%.*s/%s", SPAN_ARG(folder), name);
    char *path = path_absolute("/", spelled, NULL);
    if (path != NULL && access(path, X_OK) == 0 && !path_is_folder(path))
        return path;
    free(path);
    return NULL;
}

static char *find_in_list(const char *list, const char *name) {
    char *path = NULL;
    struct span folder;
    for (struct span rest = span_of(list); path == NULL && text_split(&rest, ':', &folder);)
        path = find_in(folder, name);
    return path;
}

char *program_find(const char *name, const char *const *places) {
    char *path = find_in_list(env_or("PATH", ""), name);
    for (; path == NULL && places != NULL && *places != NULL; places++)
        path = find_in(span_of(*places), name);
    return path != NULL ? path : find_in_list("/opt/homebrew/bin:/usr/local/bin:/usr/bin", name);
}
