#include "unit/typed.h"
#include "unit/unit.h"

TEST(words_are_arguments_or_a_command) {
    static const struct {
        const char *line;
        const char *argv;
        bool is_command;
    } cases[] = {
        {"sqlite -- --db /x", "mcp-box-sqlite --db /x", false},
        {"shell -- bash -c id", "bash -c id", true},
        {"shell -- /bin/ls", "/bin/ls", true},
        {"filesystem -w /w -- /workspace/sub", "mcp-server-filesystem /workspace/sub", false},
        {"filesystem -w /w --mount /usr:/u", "mcp-server-filesystem /workspace /u", false},
        {"filesystem --exec -- /bin/ls", "/bin/ls", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = spec_of(cases[i].line);
        AUTO_BUF struct buf argv = {0};
        strv_add_all(&spec.command, &spec.args);
        strv_join(&spec.command, " ", &argv);
        ck_assert_str_eq(buf_str(&argv), cases[i].argv);
        ck_assert(spec.is_command == cases[i].is_command);
    }
}

TEST(the_network_mode_follows_from_all_layers) {
    static const char *const cases[][2] = {
        {"shell", "none"},
        {"fetch", "public"},
        {"fetch --allow-host a.test", "allowlist"},
        {"fetch --allow-host a.test -n public", "public"},
        {"shell --allow-host a.test --policy trusted", "allowlist"},
        {"fetch --policy internet-off", "none"},
        {"shell --policy internet-off --policy dev -n none", "none"},
        {"shell -n none --policy internet-on", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = spec_of(cases[i][0]);
        ck_assert_msg(strcmp(network_name(spec.network), cases[i][1]) == 0, "%s", cases[i][0]);
    }
}

TEST(contradictions_name_both_sides) {
    static const char *const cases[][3] = {
        {"shell -n none --allow-host a.test", "--allow-host", "--network none"},
        {"shell -n bridge --allow-private-host a.test:1", "--allow-private-host", "bridge"},
        {"shell --policy internet-off --allow-host a.test", "--allow-host", "internet-off"},
        {"shell --policy dev --policy internet-off", "dev", "internet-off"},
        {"shell --policy internet-off -n bridge", "--network bridge", "internet-off"},
        {"shell --policy readonly --policy trusted", "trusted", "readonly"},
        {"shell --unprotect .git --policy readonly", "--unprotect", "readonly"},
        {"sqlite --policy readonly --allow-tool write_query", "write_query", "readonly"},
        {"shell -n none -n bridge", "--network", "twice"},
        {"shell --mount /usr:/x --mount /var:/x", "/usr", "/x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = {0};
        struct error err;
        ck_assert_msg(spec_from_line(cases[i][0], &spec, &err) < 0, "accepted %s", cases[i][0]);
        assert_contains(err.text, cases[i][1]);
        assert_contains(err.text, cases[i][2]);
    }
}

TEST(flags_win_over_policies_wherever_they_stand) {
    AUTO_SPEC struct spec spec = spec_of("shell --memory 64m --policy dev");
    ck_assert(spec.limits.memory_bytes == 64 * MIB && spec.limits.pids == 4096 && spec.exec_tmp);
}

TEST(sqlite_gets_a_data_folder_only_without_a_workspace) {
    AUTO_SPEC struct spec bare = spec_of("sqlite --policy readonly");
    AUTO_SPEC struct spec placed = spec_of("sqlite -w /w");
    ck_assert(bare.mounts.len == 1 && bare.mounts.items[0].role == MOUNT_DATA &&
              !bare.mounts.items[0].writable);
    ck_assert_ptr_null(mounts_with_role(&placed.mounts, MOUNT_DATA));
}
