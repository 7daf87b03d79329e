/* The path policy, on trees of links: see the model for what has to hold. */
#include "fuzz/fuzz.h"
#include "unit/mounts/path_model.h"

static char scratch[PATH_MAX];

static void remove_scratch(void) {
    dirs_remove(scratch);
}

FUZZ(input) {
    if (scratch[0] == '\0') {
        char name[] = "/tmp/mcp-box-fuzz-XXXXXX";
        require(mkdtemp(name) != NULL && realpath(name, scratch) != NULL &&
                atexit(remove_scratch) == 0);
    }
    AUTO_FREE char *root = path_tidy(scratch, "root");
    struct error err;
    bool is_broken = model_run(root, input, &err) == MODEL_BROKEN;
    if (is_broken)
        fprintf(stderr, "%s\n", err.text);
    require(!is_broken);
}
