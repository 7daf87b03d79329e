#include "engine/await.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "os/env.h"
#include "os/path.h"
#include "os/say.h"

#define WAIT_DEFAULT_S 45 /* most clients give a server 60 s to answer */
#define WAIT_MAX_S 3600
#define RETRY_MS 250

static bool starts_at_login(void) {
    static const char *const folders[] = {"~/.docker/desktop", "~/.docker/run", "~/.orbstack",
                                          "~/.rd", "~/.colima"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct error ignored;
        AUTO_FREE char *path = path_absolute("/", folders[i], &ignored);
        if (path != NULL && path_is_folder(path))
            return true;
    }
    return false;
}

int engine_await(struct error *err) {
    uint64_t limit_s = !isatty(STDIN_FILENO) && starts_at_login() ? WAIT_DEFAULT_S : 0;
    if (env_number("MCP_BOX_ENGINE_WAIT", WAIT_MAX_S, &limit_s, err) < 0)
        return -1;
    int64_t deadline = clock_ms() + (int64_t)limit_s * 1000;
    struct engine engine;
    struct error cause;
    if (limit_s == 0 || engine_open(&engine, &cause) == 0)
        return 0;
    say("waiting up to %" PRIu64 " s for the engine: %s", limit_s, cause.text);
    do
        clock_sleep_ms(RETRY_MS);
    while (clock_ms() < deadline && engine_open(&engine, &cause) < 0);
    return 0;
}
