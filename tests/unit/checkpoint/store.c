/* The stored formats, and bounding the store. */
#include "unit/checkpoint/rig.h"

#include "checkpoint/dirlist.h"
#include "checkpoint/trim.h"

#define TREE_A "\"tree\":\"00112233445566778899aabbccddeeff00112233\",\"mode\":493"
#define TREE_B "\"tree\":\"ff112233445566778899aabbccddeeff00112233\",\"mode\":448"

static const char journal_v1[] =
    "{\"version\":1,\"workspace\":\"/w\",\"exclude\":[\"*.log\"],\"include\":[],"
    "\"max_file\":33554432,\"max_total\":2147483648,\"ms\":1000}\n"
    "{" TREE_A ",\"left_out\":0,\"next\":\"idle\",\"ms\":1001}\n"
    "{" TREE_A ",\"left_out\":0,\"next\":\"calls\",\"call\":1,\"ms\":1002}\n"
    "{\"call\":2,\"ms\":1003}\n"
    "{" TREE_B ",\"left_out\":2,\"next\":\"shutdown\",\"late\":true,\"ms\":1004}\n"
    "{" TREE_B ",\"left_out\":2,\"next\":\"none\",\"ms\":1005}\n";

static const char listing_v1[] = "mcp-box folder 1\n"
                                 "f\x09\xed\0\0\x03\xe8\0\0\0\x64\0\0\0\0IDIDIDIDIDIDIDIDIDIDa b\0"
                                 "x\x01\xed\0\0\0\0\0\0\0\0\0\0\0\x01IDIDIDIDIDIDIDIDIDIDdist";

TEST(a_journal_of_version_1_is_read) {
    AUTO_JOURNAL struct journal journal = {0};
    assert_ok(journal_parse(span_of(journal_v1), &journal, &rig.err));
    ck_assert_str_eq(journal.workspace, "/w");
    ck_assert_str_eq(journal.coverage.exclude.items[0], "*.log");
    ck_assert_uint_eq(journal.len, 3);
    const struct journal_step *calls = &journal.steps[1];
    ck_assert(calls->kind == STEP_CALLS && calls->first_call == 1 && calls->last_call == 2);
    ck_assert(calls->is_late && calls->began_ms == 1002 && calls->ended_ms == 1004);
    ck_assert(calls->before.mode == 0755 && calls->after.id.bytes[0] == 0xff);
    ck_assert(journal.steps[2].kind == STEP_SHUTDOWN && !journal.steps[2].is_open);
}

TEST(a_journal_cut_anywhere_yields_its_whole_lines) {
    const char *second_end = strchr(strchr(journal_v1, '\n') + 1, '\n');
    for (size_t len = 0; len < strlen(journal_v1); len++) {
        AUTO_JOURNAL struct journal journal = {0};
        int result = journal_parse((struct span){journal_v1, len}, &journal, &rig.err);
        ck_assert_int_eq(result, journal_v1 + len > second_end ? 0 : -1);
        ck_assert(result < 0 || journal.steps[journal.len - 1].is_open);
    }
}

TEST(a_listing_of_version_1_is_read) {
    AUTO_DIRLIST struct dirlist listing = {0};
    assert_ok(dirlist_parse((struct span){listing_v1, sizeof listing_v1}, &listing, &rig.err));
    ck_assert_uint_eq(listing.len, 2);
    const struct item *file = dirlist_find(&listing, "a b");
    ck_assert(file->kind == ITEM_FILE && file->mode == 04755);
    ck_assert(file->uid == 1000 && file->gid == 100);
    ck_assert_uint_eq(dirlist_find(&listing, "dist")->left_out, 1);
}

TEST(no_damage_to_a_listing_yields_a_name_that_leaves_its_folder) {
    static const char bytes[] = {'/', '.', '.', '\0', '\0', 'f', '\xff'};
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++) {
        char text[sizeof listing_v1];
        memcpy(text, listing_v1, sizeof text);
        for (int j = 0; j < 4; j++) {
            size_t at = sizeof text - 1 - random_below(45);
            text[at] = random_item(bytes);
        }
        AUTO_DIRLIST struct dirlist listing = {0};
        accepted += dirlist_parse((struct span){text, sizeof text}, &listing, &rig.err) == 0;
        for (size_t j = 0; j < listing.len; j++) {
            struct span name = span_of(listing.items[j].name);
            if (name.len == 0 || span_is(name, ".") || span_is(name, "..") || span_find(name, '/'))
                ck_abort_msg("accepted '%s'", name.ptr);
        }
    }
    ck_assert(accepted > 0 && accepted < 20000);
}

TEST(an_object_that_a_power_cut_emptied_is_written_again) {
    rig_setup("echo b >b; o=../mcp-box/checkpoints/objects/61; mkdir -p $o\n"
              ": >$o/780798228d17af2d34fce4cfbdf35556832472");
    rig_start(RIG_ID);
    rig_call("rm b");
    rig_stop();
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "\n-b\n");
}

/* Three boxes, a day apart, that each replace 100 KB of noise. */
static struct print three_boxes(void) {
    static const char *const ids[] = {"old-000001", "mid-000001", "new-000001"};
    struct print before_last;
    rig_setup("head -c 100000 /dev/urandom >noise; seq 600 | xargs touch; echo shared >1");
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        before_last = rig_print();
        rig_start(ids[i]);
        rig_call("head -c 100000 /dev/urandom >noise; echo x >>1");
        rig_stop();
    }
    rig_sh("cd ../mcp-box/checkpoints/boxes; export TZ=UTC0\n"
           "touch -t 197001020000 old*; touch -t 197001030000 mid*");
    return before_last;
}

static const char *boxes_after(const struct trim *trim) {
    AUTO_TRIMMED struct trimmed removed = {0};
    assert_ok(trim_checkpoints(trim, &removed, &rig.err));
    return rig_sh("ls ../mcp-box/checkpoints/boxes | cut -c1-3 | xargs");
}

TEST(pruning_goes_by_age_and_then_by_size) {
    struct print before_last = three_boxes();
    ck_assert_str_eq(boxes_after(&(struct trim){.dry_run = true}), "mid new old\n");
    struct trim by_age = {.before_ms = 100000000, .max_bytes = 100 * MIB};
    ck_assert_str_eq(boxes_after(&by_age), "mid new\n");
    ck_assert_str_eq(rig_sh("find ../mcp-box/*/objects -type f -size +90k | wc -l"), "3\n");
    ck_assert_str_eq(boxes_after(&(struct trim){.max_bytes = MIB}), "mid new\n");
    ck_assert_str_eq(boxes_after(&(struct trim){.max_bytes = 1}), "new\n");
    rig_undo("new-000001", OWN_STEPS, false);
    assert_print(before_last);
    ck_assert_str_eq(boxes_after(&(struct trim){.before_ms = INT64_MAX}), "\n");
    ck_assert_str_eq(rig_sh("cd ../mcp-box/checkpoints; find . -type f"), "./lock\n");
}

TEST(pruning_spares_a_running_box) {
    three_boxes();
    struct print before = rig_print();
    rig_start(RIG_ID);
    rig_begin();
    rig_call("echo only in the middle of a step >middle; sleep 0.1");
    ck_assert_str_eq(boxes_after(&(struct trim){.before_ms = INT64_MAX}), "box\n");
    rig_sh("rm noise");
    rig_end();
    rig_stop();
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    assert_print(before);
}

TEST(pruning_leaves_a_newer_versions_store_alone) {
    three_boxes();
    rig_sh("echo '{\"version\":2}' >../mcp-box/checkpoints/boxes/next-000001.jsonl");
    ck_assert_int_eq(trim_checkpoints(&(struct trim){0}, &(struct trimmed){0}, &rig.err), -1);
    assert_contains(rig.err.text, "a newer mcp-box wrote it");
    assert_contains(rig_diff("old-000001", OWN_STEPS), "\n+x\n");
}
