#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/progress.h"
#include "unit/unit.h"

TEST(a_long_step_says_now_and_then_how_it_stands) {
    AUTO_FREE char *path = text_format("%s/stderr", scratch_dir());
    AUTO_FD int file = open(path, O_WRONLY | O_CREAT, 0600);
    AUTO_FD int saved = dup(STDERR_FILENO);
    ck_assert_int_ge(dup2(file, STDERR_FILENO), 0);

    struct progress_view view = progress_view_begin();
    progress_view_feed(&view, span_of(" of an earlier step\n+building\n"));
    for (int second = 1; second <= 40; second++) {
        if (second == 20)
            progress_view_feed(&view, span_of(" [1/2] first\n [2/2] second\n"));
        progress_view_remind(&view, view.step_began_ms + (int64_t)second * 1000);
    }
    progress_view_feed(&view, span_of("=done\n"));
    struct error err;
    ck_assert_int_eq(progress_view_end(&view, &err), 0);

    ck_assert_int_ge(dup2(saved, STDERR_FILENO), 0);
    AUTO_BUF struct buf said = {0};
    ck_assert_int_eq(file_read(path, KIB, &said, &err), 0);
    ck_assert_str_eq(buf_str(&said), "mcp-box: building\n"
                                     "mcp-box: still working after 15 s\n"
                                     "mcp-box: still working after 30 s: [2/2] second\n");
}
