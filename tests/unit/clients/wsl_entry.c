#include "clients/wsl_entry.h"

#include "base/text.h"
#include "clients/entry.h"
#include "os/platform.h"
#include "unit/unit.h"

/* The entry's folder and words, as we read them in Debian under WSL. C: stands for its mount. */
static void assert_read_as(const char *json, const char *expected) {
    AUTO_CLIENT_ENTRY struct client_entry entry = {0};
    AUTO_BUF struct buf words = {0};
    AUTO_FREE char *drive = platform_windows_drive('C');
    struct target target = {.client = client_find("cursor", NULL), .distro = "Debian"};
    ck_assert_int_eq(setenv("WSL_DISTRO_NAME", target.distro, 1), 0);
    ck_assert_int_eq(client_entry_read(&entry, target.client, SPAN_NONE, span_of(json), NULL), 0);
    wsl_entry_to_linux(&target, &entry);
    buf_printf(&words, "%s|", entry.folder != NULL ? entry.folder : "");
    strv_join(&entry.argv, "|", &words);
    const char *hole = strstr(expected, "C:");
    AUTO_FREE char *filled = hole == NULL ? text_copy(span_of(expected))
                                          : text_format("%.*s%s%s", (int)(hole - expected),
                                                        expected, drive, hole + strlen("C:"));
    assert_span(buf_view(&words), filled);
}

TEST(a_command_for_our_distribution_is_unwrapped) {
    assert_read_as("{\"command\":\"WSL.EXE\",\"args\":[\"npx\",\"-y\"]}", "|npx|-y");
    assert_read_as(
        "{\"command\":\"wsl\",\"args\":[\"-d\",\"debian\",\"--cd\",\"/p\",\"--\",\"x\"]}", "/p|x");
    assert_read_as("{\"command\":\"wsl\",\"args\":[\"-u\",\"root\",\"x\"]}", "|wsl|-u|root|x");
    assert_read_as("{\"command\":\"wsl\",\"args\":[\"-d\",\"Other\",\"x\"]}", "|wsl|-d|Other|x");
    assert_read_as("{\"command\":\"wsl\",\"args\":[\"-e\"]}", "|wsl|-e");
}

TEST(a_path_on_a_drive_is_spelled_as_linux_does) {
    assert_read_as("{\"command\":\"x\",\"args\":[\"C:\\\\My Files\\\\a\"]}", "|x|C:/My Files/a");
    assert_read_as("{\"command\":\"x\",\"args\":[\"--db=c:/a/\",\"c:a\"]}", "|x|--db=C:/a|c:a");
    assert_read_as("{\"command\":\"x\",\"cwd\":\"C:\\\\\"}", "C:|x");
}
