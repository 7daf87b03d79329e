#include "os/browser.h"

#include <unistd.h>

#include "base/strv.h"
#include "base/text.h"
#include "os/env.h"
#include "os/process.h"
#include "os/program.h"

#ifdef __APPLE__
#define OPENERS "open"
#else
#define OPENERS "xdg-open:wslview"
#endif

/* `command` is a program's path, or words with spaces between, of which one may be "%s". */
static void put_words(struct span command, const char *url, struct strv *argv) {
    AUTO_FREE char *whole = text_copy(command);
    bool has_url = false;
    if (whole[0] == '/' && access(whole, X_OK) == 0) {
        strv_add(argv, whole);
        command = SPAN_NONE;
    }
    for (struct span word; text_split(&command, ' ', &word);) {
        bool is_url = argv->len > 0 && span_is(word, "%s");
        has_url |= is_url;
        if (word.len > 0)
            strv_add_span(argv, is_url ? span_of(url) : word);
    }
    if (argv->len > 0 && !has_url)
        strv_add(argv, url);
}

static bool start(struct span command, const char *url) {
    static const int fds[PROCESS_FDS] = {PROCESS_FD_NULL, PROCESS_FD_NULL, PROCESS_FD_NULL,
                                         PROCESS_FD_NULL};
    AUTO_STRV struct strv argv = {0};
    put_words(command, url, &argv);
    if (argv.len == 0)
        return false;
    if (strchr(argv.items[0], '/') == NULL) {
        char *path = program_find(argv.items[0], (const char *const[]){NULL});
        if (path == NULL)
            return false;
        free(argv.items[0]);
        argv.items[0] = path;
    }
    return process_spawn(argv.items, NULL, fds, true) > 0;
}

/* By convention, BROWSER may list several, with colons between. */
bool browser_open(const char *url) {
    struct span commands = span_of(env_or("BROWSER", OPENERS));
    for (struct span command; text_split(&commands, ':', &command);)
        if (start(command, url))
            return true;
    return false;
}
