#include "unit/unit.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/output.h"

TEST(the_end_of_a_long_answer_does_not_answer_the_next_question) {
    AUTO_FREE char *path = text_format("%s/answers", scratch_dir());
    scratch_put("answers", "not on this dayy\nn\nYes\r\n");
    ck_assert_ptr_nonnull(freopen(path, "r", stdin));
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stdout));
    ck_assert(!output_confirm("First?"));
    ck_assert(!output_confirm("Second?"));
    ck_assert(output_confirm("Third?"));
    ck_assert(!output_confirm("After the end?"));
}
