#include "image/heredoc.h"

#include "base/buf.h"
#include "unit/unit.h"

static const char *const with_one[] = {
    "RUN <<END\nexit 3\nEND\n",
    "RUN cat <<-'a.b' >/x\r\n\ttext\r\n\ta.b\r\n",
    "COPY <<\"END\" /x\nEND\n",
    "RUN true && \\\n python3 <<EOF\nprint(1 <<2)\nEOF\n",
};

static const char *const with_none[] = {
    "\n",         "RUN echo $((1<<2))\n", "RUN echo 'cat <<EOF' >/x\n", "# RUN <<END\n# END\n",
    "RUN a <<\n",
};

TEST(a_here_document_is_found_among_any_other_lines) {
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf text = {0};
        for (size_t count = random_below(40); count > 0; count--)
            buf_add_str(&text, random_item(with_none));
        ck_assert_msg(!heredoc_is_in(buf_view(&text)), "found one in %s", buf_str(&text));
        buf_add_str(&text, random_item(with_one));
        buf_add_str(&text, random_item(with_none));
        ck_assert_msg(heredoc_is_in(buf_view(&text)), "found none in %s", buf_str(&text));
    }
}
