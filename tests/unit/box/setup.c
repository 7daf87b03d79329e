#include "box/setup.h"

#include "unit/typed.h"
#include "unit/unit.h"
#include "wire/setup.h"

TEST(the_setup_holds_what_the_box_is_given_of_a_secret_and_not_its_value) {
    static char name[] = "KEY";
    AUTO_SPEC struct spec spec = spec_of("shell");
    AUTO_BUF struct buf value = {0};
    AUTO_BUF struct buf in_box = {0};
    AUTO_BUF struct buf setup = {0};
    buf_add_str(&value, "the-real-value");
    buf_add_str(&in_box, "placeholder");
    struct secret secret = {.name = name, .value = value, .in_box = in_box};
    plan_put_setup(&(struct plan){.spec = &spec}, &(struct secrets){&secret, 1}, &setup);
    ck_assert(span_contains(buf_view(&setup), "KEY=placeholder"));
    ck_assert(!span_contains(buf_view(&setup), "the-real-value"));
}

TEST(only_a_box_that_serves_has_to_refuse_a_writable_mount) {
    AUTO_SPEC struct spec spec = spec_of("shell --mount /a:/b");
    AUTO_BUF struct buf serving = {0};
    AUTO_BUF struct buf checking = {0};
    struct plan plan = {.spec = &spec, .mounts = spec.mounts, .launcher_info.user = {501, 20}};
    plan_put_setup(&plan, &(struct secrets){0}, &serving);
    plan_put_check_setup(&plan, &checking);
    assert_span(span_of(setup_get(buf_view(&serving), SETUP_READ_ONLY)), "/b");
    ck_assert_ptr_null(setup_get(buf_view(&serving), SETUP_CHECK));
    ck_assert_ptr_null(setup_get(buf_view(&checking), SETUP_READ_ONLY));
    assert_span(span_of(setup_get(buf_view(&checking), SETUP_USER)), "501:20");
}
