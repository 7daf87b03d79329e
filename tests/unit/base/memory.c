#include "base/memory.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "unit/unit.h"

TEST(an_array_keeps_its_items_as_it_grows_and_shrinks) {
    AUTO_FREE size_t *items = NULL;
    size_t len = 0;
    for (int step = 0; step < 5000; step++) {
        if (random_below(100) == 0)
            len = random_below(len + 1);
        size_t *added = ARRAY_ADD(items, len);
        ck_assert(*added == 0 && added == &items[len - 1]);
        *added = len;
        size_t any = random_below(len);
        ck_assert(items[any] == any + 1);
    }
}

TEST(without_memory_the_process_says_so_and_ends) {
    int ends[2];
    ck_assert_int_eq(fd_pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        array_grow(NULL, SIZE_MAX / 2, 8);
        _exit(0);
    }
    fd_close(&ends[1]);
    AUTO_BUF struct buf said = {0};
    int status = 0;
    ck_assert(fd_read_all(ends[0], KIB, &said) == 0 && waitpid(child, &status, 0) == child);
    fd_close(&ends[0]);
    assert_span(buf_view(&said), "mcp-box: out of memory\n");
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == 125);
}

TEST(a_buffer_past_its_limit_fails_and_the_process_goes_on) {
    AUTO_BUF struct buf buf = {0};
    ck_assert_ptr_null(buf_reserve(&buf, BUF_MAX_BYTES + 1));
    ck_assert_int_eq(buf_check(&buf, NULL), -1);
}
