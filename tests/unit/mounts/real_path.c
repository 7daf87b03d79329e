#include "image/places.h"
#include "unit/unit.h"

static void put(struct mounts *mounts, const char *source, const char *target,
                enum mount_role role) {
    struct mount mount = {.source = (char *)source, .target = (char *)target, .role = role};
    ck_assert_int_eq(mounts_put(mounts, &mount, NULL), 0);
}

static bool gets_real_path(const char *folder, const struct image_places *places) {
    AUTO(mounts_free) struct mounts mounts = {0};
    struct protection protection = {0};
    put(&mounts, folder, WORKSPACE_TARGET, MOUNT_WORKSPACE);
    put(&mounts, "/ours/data", DATA_TARGET, MOUNT_DATA);
    ck_assert_int_eq(real_path_add(&mounts, &protection, places, NULL), 0);
    return real_path_of_workspace(&mounts) != NULL;
}

TEST(a_real_path_never_covers_what_the_box_runs) {
    static const char *const taken[] = {"/usr/local",    "/usr/lib/x", "/bin",         "/opt",
                                        "/opt/server/x", "/etc/ssl",   "/nix/store/x", "/tmp",
                                        "/run",          "/dev/shm/x", "/var",         "/app",
                                        "/app/src",      "/srv",       "/srv/tool",    "/home/node",
                                        "/data/p",       "/code",      "/workspace/p"};
    static const char *const free_paths[] = {"/home/me/p",   "/home/node/p", "/Users/me/p",
                                             "/tmp/p",       "/opt/p",       "/usr/src/p",
                                             "/var/www/p",   "/srv/other",   "/application",
                                             "/run/media/p", "/workspace",   "/workspaces/p"};
    AUTO_IMAGE struct image image = {
        .details =
            cJSON_Parse("{\"Config\": {\"WorkingDir\": \"/app\", \"Entrypoint\": [\"sh\", \"-c\", "
                        "\"exec '/srv/tool/start'\"], \"Env\": [\"PATH=/bin:/home/node/bin\", "
                        "\"PYTHONPATH=/code\", \"OUTPUT=/tmp/p\"]}}")};
    AUTO(image_places_free) struct image_places places = {0};
    image_find_places(&image, &places);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        ck_assert_msg(!gets_real_path(taken[i], &places), "%s", taken[i]);
    for (size_t i = 0; i < COUNT_OF(free_paths); i++)
        ck_assert_msg(gets_real_path(free_paths[i], &places), "%s", free_paths[i]);
}

TEST(each_inner_mount_is_copied_unless_the_user_mounted_that_place) {
    AUTO(mounts_free) struct mounts mounts = {0};
    AUTO(protection_free) struct protection protection = {0};
    put(&mounts, "/p", WORKSPACE_TARGET, MOUNT_WORKSPACE);
    put(&mounts, "/p/docs", "/p/docs", MOUNT_PLAIN);
    put(&mounts, "/p/.git", "/workspace/.git", MOUNT_PROTECTED);
    put(&mounts, "/p/docs/.git", "/workspace/docs/.git", MOUNT_PROTECTED);
    strv_add(&protection.nested, "1 /workspace");
    strv_add(&protection.nested, "2 /workspace/.git");
    ck_assert_int_eq(real_path_add(&mounts, &protection, &(struct image_places){0}, NULL), 0);
    ck_assert_uint_eq(mounts.len, 6);
    ck_assert_int_eq(mounts_with_target(&mounts, "/p/.git")->role, MOUNT_PROTECTED);
    ck_assert(strv_has(&protection.nested, "1 /p") && strv_has(&protection.nested, "2 /p/.git"));
}
