/* What crosses between a box's git folder and the person's repository. The real git plays both
 * sides, with no container. */
#include "git/session.h"
#include "git/leftovers.h"
#include "git/repository.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "mounts/alerts.h"
#include "os/path.h"
#include "os/process.h"
#include "unit/unit.h"

static struct git_session session;
static struct buf news;
static struct buf output;

/* Runs in the work tree w. `add FILE [TEXT]` stages a file, and `commit` also commits it. */
static const char *run(const char *prefix, const char *script) {
    AUTO_FREE char *whole =
        text_format("set -e; exec 2>&1; cd w; add() { echo \"${2-$1}\" >$1; git add $1; }\n"
                    "commit() { add \"$@\"; git commit -qm $1; }\n"
                    "blob() { echo \"$1\" | git hash-object -w --stdin; }\n%s\n%s",
                    prefix, script);
    char *const argv[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, whole, NULL};
    buf_clear(&output);
    int status =
        process_run(&(struct process_request){.argv = argv, .timeout_s = 60}, MIB, &output, NULL);
    ck_assert_msg(status == 0, "%s: %s", script, buf_str(&output));
    buf_truncate(&output, output.len > 0 ? output.len - 1 : 0);
    return buf_str(&output);
}

static const char *host(const char *script) {
    return run("", script);
}

/* It has no home folder, and reaches the person's objects as the mount would let it. */
static const char *box(const char *script) {
    return run("objects=$(git rev-parse --path-format=absolute --git-path objects)\n"
               "export GIT_DIR=$(echo $HOME/.local/state/mcp-box/git/*/box/git) GIT_WORK_TREE=$PWD "
               "HOME=/nonexistent\necho $objects >$GIT_DIR/objects/info/alternates",
               script);
}

static int open_session(const char *box_id, struct error *err) {
    AUTO_FREE char *top = path_tidy(scratch_dir(), "w");
    struct mount workspace = {
        .source = top, .target = top, .writable = true, .role = MOUNT_WORKSPACE};
    AUTO(protection_free) struct protection protection = {0};
    strv_addf(&protection.paths, "%s/.envrc", top);
    strv_addf(&protection.paths, "%s/.github/hooks", top);
    AUTO_FREE char *hidden = path_tidy(top, "key.pem");
    if (access(hidden, F_OK) == 0)
        strv_add(&protection.hidden, hidden);
    return git_session_open(&session, box_id, &(struct mounts){&workspace, 1}, &protection, err);
}

static void make_repository(const char *script) {
    ck_assert(chdir(scratch_dir()) == 0 && setenv("HOME", scratch_dir(), 1) == 0 &&
              mkdir("w", 0777) == 0);
    unsetenv("XDG_STATE_HOME");
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("SUDO_UID");
    host(
        "printf '[user]\\nname=Person\\nemail=p@example.test\\n' >~/.gitconfig; git init -qb main");
    host(script);
}

static void set_up(const char *script) {
    struct error err;
    make_repository(script);
    ck_assert_msg(open_session("box", &err) == 0, "%s", err.text);
}

static const char *sync_at(enum git_moment moment) {
    AUTO_STRV struct strv told = {0};
    git_session_sync(&session, moment, &told);
    buf_clear(&news);
    strv_join(&told, "\n", &news);
    return buf_str(&news);
}

static const char *cross(void) {
    return sync_at(GIT_MOMENT_CALL);
}

#define LOG "git log --topo-order --format=%s | xargs"
#define STATE                                                                                      \
    "git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD; git ls-files -s; git "      \
    "stash list"

static void assert_in_step(void) {
    AUTO_FREE char *theirs = text_copy(span_of(
        host("git fsck --strict --no-dangling >/dev/null\n(" STATE ") | grep -v refs/stash")));
    ck_assert_str_eq(box("(" STATE ") | grep -v refs/stash"), theirs);
}

static void assert_crosses(const char *script) {
    box(script);
    ck_assert_str_eq(cross(), "");
    assert_in_step();
}

static void assert_refused(const char *script, const char *reason) {
    static const char state[] =
        "git for-each-ref refs/heads refs/tags; cat .git/HEAD; git ls-files -s";
    AUTO_FREE char *before = text_copy(span_of(host(state)));
    box(script);
    assert_contains(cross(), reason);
    ck_assert_str_eq(host(state), before);
    assert_in_step();
}

TEST(everyday_work_crosses) {
    set_up("true");
    assert_crosses("commit a");
    assert_crosses("git switch -qc topic/one; mkdir d; commit d/b; ln -s a l; git add l");
    ck_assert_str_eq(host("git branch --show-current; git status -s"), "topic/one\nA  l");
    assert_crosses(
        "git commit -qm l; git commit -q --amend -m link; git tag -am x v1; git notes add -m n");
    assert_crosses("git branch -m topic; echo n >n; git add -N n; git rm -qr d; add d");
    ck_assert_str_eq(host("git status -s"), "A  d\nD  d/b\n A n");
    assert_crosses("git commit -qam more; git checkout -q --detach; commit loose; git gc -q");
    assert_crosses("git switch -q main; git merge -q topic");
    ck_assert_str_eq(host(LOG "; git status -s"), "more link d/b a");
}

TEST(the_box_follows_the_person) {
    set_up("commit a; git branch old");
    host("git switch -qc new; commit b; add c; git branch -qD old; git gc -q");
    ck_assert_str_eq(cross(), "");
    assert_in_step();
    assert_crosses("git commit -qm c");
    ck_assert_str_eq(host(LOG), "c b a");
}

TEST(a_merge_with_conflicts_can_be_finished_on_the_host) {
    set_up("commit a; git switch -qc other; commit a x; git switch -q main; commit a y");
    assert_crosses("! git merge other");
    ck_assert_str_eq(host("git status -s; commit a z; git log -1 --format=%p | wc -w"), "UU a\n2");
    ck_assert_str_eq(cross(), "");
    box("test ! -e $GIT_DIR/MERGE_HEAD");
}

TEST(stashes_and_deleted_branches_are_not_lost) {
    set_up("commit a; add a mine; git stash -qm mine; git switch -qc side; commit s; git switch -q "
           "main");
    assert_crosses("add a 1; git stash -qm one; add a 2; git stash -qm two");
    ck_assert_str_eq(host("git stash list --format=%gs"),
                     "On main: two\nOn main: one\nOn main: mine");
    assert_crosses("git stash drop -q stash@{1}; git branch -qD side");
    ck_assert_str_eq(host("git stash list --format=%gs; git branch"),
                     "On main: two\nOn main: mine\n* main");
    ck_assert_str_eq(host("git log -g --format=%s refs/mcp-box/deleted | sort"), "On main: one\ns");
    assert_crosses("git stash pop -q; git checkout -q .; git stash clear");
}

TEST(commits_on_both_sides_are_joined_or_kept) {
    set_up("commit a");
    box("commit b");
    host("commit c");
    assert_contains(cross(), "joined by a merge");
    ck_assert_str_eq(host("git ls-tree --name-only HEAD | xargs; git status -s"), "a b c");
    assert_in_step();

    host("commit a theirs");
    box("commit a boxed");
    assert_contains(cross(),
                    "conflicts with a commit made on the host meanwhile. Its commit is kept");
    ck_assert_str_eq(host("git show HEAD:a $(git for-each-ref --format='%(refname)' "
                          "refs/mcp-box):a; git status -s"),
                     "theirs\nboxed\n M a");
    assert_in_step();

    box("git commit -q --amend -m reworded");
    host("commit d");
    assert_contains(cross(), "one side rewrote its history");
    ck_assert_str_eq(host("git log -1 --format=%s"), "d");
}

TEST(no_commit_is_lost_in_any_order_of_events) {
    set_up("commit a");
    for (int i = 0; i < 30; i++) {
        AUTO_FREE char *script = text_format("commit f%d", i);
        (random_below(2) == 0 ? host : box)(script);
        if (random_below(3) == 0)
            cross();
    }
    cross();
    assert_in_step();
    ck_assert_str_eq(
        host("git log --format=%s | grep -c ^f; git ls-tree HEAD | wc -l; git status -s"),
        "30\n31");
}

#define PLANT(mode, id, path) "git update-index --add --cacheinfo " mode "," id "," path "; "
#define COMMIT_TREE(entry)                                                                         \
    "git update-ref HEAD $(git commit-tree -p HEAD -m x $(printf \"" entry                         \
    "\" | git mktree --missing))"

TEST(nothing_that_the_host_would_run_crosses) {
    set_up("commit a; commit .envrc");
    assert_refused(PLANT("160000", "$(git rev-parse HEAD)", "sub"), "sub is no longer staged");
    assert_refused(PLANT("160000", "$(git rev-parse HEAD)",
                         "sub") "git commit -qm x; git rm -q --cached sub; git commit -qm y",
                   "adds sub as a submodule");
    assert_refused("git reset -q $(git for-each-ref --format='%(refname)' refs/mcp-box)",
                   "adds sub as a submodule");
    assert_refused(PLANT("100644", "$(blob x)", ".envrc") "git switch -qc new; git commit -qm x",
                   "protected path .envrc");
    assert_refused(PLANT("100644", "$(blob x)", ".ENVRC") "git commit -qm x", "protected path");
    assert_refused(PLANT("100755", "$(blob .envrc)", ".envrc"), "protected path");
    assert_refused(PLANT("100755", "$(blob x)", ".github/hooks/x") "git commit -qm x",
                   "protected path");
    assert_refused(PLANT("120000", "$(blob x)", ".github") "git commit -qm x", "protected path");
    assert_refused(COMMIT_TREE("100644 blob $(blob x)\\t.GIT"), "unsafe name '.GIT'");
    assert_refused(COMMIT_TREE("100644 blob $(blob x)\\t.."), "unsafe name '..'");
    assert_refused(COMMIT_TREE("120000 blob $(blob x)\\td\\n40000 tree $(git write-tree)\\td"),
                   "twice");
    assert_refused("git branch 'a$(b)'", "a new name");
    assert_refused("git tag tree HEAD^{tree}", "does not lead to a commit");
    box("git replace HEAD HEAD^; git update-index --skip-worktree a; add b; git update-index "
        "--assume-unchanged b");
    cross();
    ck_assert_str_eq(host("git replace -l; git ls-files -v | xargs"), "H .envrc H a H b");
}

TEST(an_old_commit_cannot_bring_back_a_gitlink_or_a_hook) {
    set_up(
        "commit a; " PLANT("160000", "$(git rev-parse HEAD)",
                           "sub") "git commit -qm sub; git branch with-sub\n"
                                  "git rm -q --cached sub; commit .envrc old; commit .envrc new");
    assert_refused("git reset -q --soft HEAD^", "protected path .envrc");
    assert_refused("git symbolic-ref HEAD refs/heads/with-sub", "adds sub as a submodule");
}

TEST(a_flood_of_refs_does_not_cost_the_commit) {
    set_up("commit a");
    box("commit b; seq 2001 | sed \"s|^|$(git rev-parse HEAD) refs/tags/|\" "
        ">>$GIT_DIR/packed-refs");
    assert_contains(cross(), "over 2000 refs");
    ck_assert_str_eq(host(LOG "; git tag"), "b a");
    assert_in_step();
}

TEST(what_a_working_box_has_only_staged_stays_its_own) {
    set_up("commit a");
    box("add b");
    sync_at(GIT_MOMENT_BUSY);
    ck_assert_str_eq(host("git status -s"), "?? b");
    cross();
    ck_assert_str_eq(host("git status -s"), "A  b");
}

TEST(the_persons_own_edit_of_a_protected_file_can_be_committed) {
    set_up("commit .envrc; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; "
           "git commit -qm sub");
    host("echo edited >.envrc");
    assert_crosses(
        PLANT("160000", "$(git rev-parse HEAD)", "sub") "git add .envrc; git commit -qm edit");
    ck_assert_str_eq(host("git show HEAD:.envrc"), "edited");
}

TEST(a_hidden_file_cannot_be_staged_or_committed_even_with_its_own_contents) {
    set_up("commit a; echo secret >key.pem");
    assert_refused(PLANT("100644", "$(blob other)", "key.pem") "git commit -qm other",
                   "it changes the hidden path key.pem");
    assert_refused(PLANT("100644", "$(blob secret)", "key.pem") "true",
                   "it changes the hidden path key.pem");
    host("git add key.pem");
    ck_assert_str_eq(cross(), "");
    assert_crosses("git commit -qm yours");
}

#define OBJECT_OF(name) "$GIT_DIR/objects/$(git rev-parse " name " | sed 's|..|&/|')"

TEST(a_damaged_git_folder_harms_nothing) {
    set_up("commit a; git branch side");
    assert_refused("commit b; rm -f " OBJECT_OF("HEAD:b"), "is missing");
    assert_refused(
        "commit c; add d; cp -f " OBJECT_OF(":d") " " OBJECT_OF(":c") "; git rm -q --cached d",
        "is damaged");
    assert_refused("commit e; o=" OBJECT_OF(":e") "; mv $o ../outside; ln -s $PWD/../outside $o",
                   "is missing");
    assert_refused("commit f; o=" OBJECT_OF(":f") "; rm -f $o; mkfifo $o", "is missing");
    assert_refused("echo junk >$GIT_DIR/index", "the index is damaged");
    assert_refused("add b; git update-index --split-index", "the index is split");
    assert_refused("cd $GIT_DIR; echo junk >refs/heads/main; rm index", "");
    assert_refused("git update-ref -d refs/heads/main", "it is checked out");
    assert_refused("cd $GIT_DIR; rm -r HEAD packed-refs refs/heads/* 2>/dev/null || true", "");

    box("cd $GIT_DIR; mkdir ../../outside; rm -r refs/heads; ln -s ../../../outside refs/heads");
    host("commit g");
    assert_contains(cross(), "cannot list refs/heads");
    ck_assert_str_eq(host("git branch | wc -l; ls ~/.local/state/mcp-box/git/*/outside"), "2");
}

TEST(work_waits_for_the_persons_lock) {
    set_up("commit a; touch .git/index.lock");
    box("commit b");
    ck_assert_str_eq(sync_at(GIT_MOMENT_IDLE), "");
    ck_assert_str_eq(host(LOG "; rm .git/index.lock"), "a");
    ck_assert_str_eq(sync_at(GIT_MOMENT_IDLE), "");
    ck_assert_str_eq(host(LOG), "b a");
}

/* The folder is written by hand, as a sample of the stored format. */
TEST(a_killed_runs_folder_and_lock_are_taken_over) {
    set_up("commit a");
    box("commit b");
    host("cd ~/.local/state/mcp-box/git/*; cp -a box killed; cp ~/w/.git/index killed/base-index\n"
         "printf 'version 1\\nrefs/heads/main HEAD\\n%s refs/heads/main\\n' $(git -C ~/w rev-parse "
         "HEAD) >killed/base-refs\n"
         "cd ~/w; commit c; echo 'mcp-box killed' >.git/index.lock");
    git_session_close(&session);
    ck_assert_int_eq(open_session("box", NULL), 0);
    ck_assert_str_eq(host("git ls-tree --name-only HEAD | xargs; git status -s"), "a b c");

    host("touch -t 200001010000 ~/.local/state/mcp-box/git/*/killed/found-dead");
    ck_assert_str_eq(sync_at(GIT_MOMENT_END), "");
    git_session_close(&session);
    ck_assert_str_eq(host("ls ~/.local/state/mcp-box/git/*; git rev-list --count HEAD"), "4");
}

TEST(pruning_removes_only_a_left_folder_whose_work_has_crossed) {
    AUTO_STRV struct strv existing = {0};
    AUTO_STRV struct strv removed = {0};
    AUTO_STRV struct strv kept = {0};
    set_up("commit a");
    assert_crosses("commit b");
    host("cd ~/.local/state/mcp-box/git/*; cp -a box crossed; cp -a box lingering");
    box("echo c >c; git add c");
    host("cd ~/.local/state/mcp-box/git/*; cp -a box staged");
    box("git reset -q; git commit -q --allow-empty -m d");
    host("cd ~/.local/state/mcp-box/git/*; cp -a box committed");
    const char *list = "ls ~/.local/state/mcp-box/git/* | xargs";
    ck_assert_int_eq(git_leftovers_prune(NULL, false, &removed, &kept, NULL), 0);
    ck_assert_uint_eq(removed.len + kept.len, 0);
    strv_add(&existing, "lingering");
    ck_assert_int_eq(git_leftovers_prune(&existing, true, &removed, &kept, NULL), 0);
    ck_assert(removed.len == 1 && kept.len == 2);
    ck_assert_str_eq(host(list), "box committed crossed lingering staged");
    ck_assert_int_eq(git_leftovers_prune(&existing, false, &removed, &kept, NULL), 0);
    ck_assert_str_eq(host(list), "box committed lingering staged");
}

TEST(the_box_gets_a_name_and_no_program_or_login) {
    set_up("printf '[includeIf \"gitdir:~/w/\"]\\npath=work\\n[core]\\npager=x\\n' >>~/.gitconfig\n"
           "printf '[user]\\nemail=work@example.test\\n' >~/work; echo private >~/key\n"
           "git config core.excludesFile ~/key; git config filter.crypt.clean cat\n"
           "git remote add origin https://me:token@example.test/r; echo 's filter=crypt' "
           ">.gitattributes");
    ck_assert_str_eq(box("git config user.email; git remote get-url origin; ! git config "
                         "core.pager; ! grep private $GIT_DIR/info/exclude"),
                     "work@example.test\nhttps://example.test/r");
    assert_contains(box("echo s >s; git add s || echo refused"), "refused");
}

TEST(no_kind_of_address_brings_its_login_into_the_box) {
    set_up("git config branch.main.remote https://token@example.test/r\n"
           "git remote add a ftps://me:token@example.test/r\n"
           "git remote add b ssh://me:token@example.test/r\n"
           "git remote add c ssh://git@example.test:22/r; git remote add d git@example.test:r");
    ck_assert_str_eq(
        box("git config branch.main.remote; git remote | xargs -n1 git remote get-url"),
        "https://example.test/r\nftps://example.test/r\nssh://example.test/r\n"
        "ssh://git@example.test:22/r\ngit@example.test:r");
}

TEST(a_shallow_clone_and_an_index_of_version_4_work) {
    set_up("commit a; commit b; cd ..; mv w full; git clone -q --depth 1 file://$PWD/full w; git "
           "-C w update-index --index-version 4");
    assert_crosses("commit c; commit d");
    box("commit e");
    host("commit f");
    assert_contains(cross(), "joined by a merge");
    assert_crosses("git switch -qc old HEAD~2; commit g");
}

TEST(a_submodule_can_be_the_work_tree) {
    make_repository("commit a; cd ..; mv w origin; git init -q w; cd w\n"
                    "git -c protocol.file.allow=always submodule -q add ../origin sub; cd ..; mv w "
                    "outer; mv outer/sub w\n"
                    "echo gitdir: ../outer/.git/modules/sub >w/.git; git config -f "
                    "outer/.git/modules/sub/config core.worktree $PWD/w");
    ck_assert_int_eq(open_session("box", NULL), 0);
    assert_crosses("commit b");
    ck_assert_str_eq(host(LOG "; git status -s"), "b a");
}

static void assert_unusable(const char *script, const char *reason) {
    struct error err;
    host(script);
    ck_assert_int_eq(open_session("box", &err), -1);
    assert_contains(err.text, reason);
    git_session_close(&session);
}

TEST(a_file_that_cannot_be_copied_gives_its_own_cause) {
    make_repository("commit a");
    assert_unusable("mkdir -p .git/info/attributes", "Is a directory");
}

TEST(the_advice_to_dismiss_an_alert_quotes_its_path) {
    struct error err;
    struct repository repository;
    make_repository("true");
    ck_assert_int_eq(alerts_raise(&(struct alert){"/a b/.git", "shell-1", true, true}, NULL), 0);
    ck_assert_int_eq(repository_open(&repository, "/a b", &err), -1);
    assert_contains(err.text, "`mcp-box dismiss '/a b/.git'`");
    repository_close(&repository);
}

TEST(a_planted_git_entry_leads_nowhere) {
    make_repository("commit a; git update-index --split-index");
    assert_unusable("true", "--no-split-index");
    assert_unusable("mv .git ../other; echo 'gitdir: ../other' >.git",
                    "does not name it as a work tree");
    assert_unusable("rm .git; ln -s ../other .git", "not a real folder");
    assert_unusable("rm .git; git init -q; echo ../../other >.git/commondir", "does not name it");
    assert_unusable("rm -r .git/commondir .git/objects; ln -s ../../other/objects .git",
                    "cannot open the folder");
    AUTO_FREE char *entry = path_tidy(scratch_dir(), "w/.git");
    ck_assert_int_eq(alerts_raise(&(struct alert){entry, "shell-1", true, true}, NULL), 0);
    assert_unusable("rm -r .git; git init -q", "mcp-box dismiss");
}
