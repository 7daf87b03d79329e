#include "image/places.h"

#include "base/text.h"
#include "os/path.h"

#define SEPARATORS " \t\n:;=,&|()'\""

static void add_tidy(struct strv *paths, struct span path) {
    AUTO_FREE char *copy = text_copy(path);
    AUTO_FREE char *tidy = path_tidy("/", copy);
    strv_add(paths, tidy);
}

/* Finds the absolute paths in text such as PATH=/a:/b, or a shell's command line. */
static void add_paths_in(struct strv *paths, const char *text) {
    for (text += strspn(text, SEPARATORS); *text != '\0'; text += strspn(text, SEPARATORS)) {
        size_t len = strcspn(text, SEPARATORS);
        if (text[0] == '/')
            add_tidy(paths, (struct span){text, len});
        text += len;
    }
}

/* PATH, NODE_PATH, PYTHONPATH and their like, or what holds a runtime or has it load a file. */
static bool names_programs(const char *assignment) {
    static const char *const endings[] = {"PATH", "_HOME", "ROOT", "_ENV", "_OPTIONS", "PRELOAD"};
    AUTO_FREE char *name = text_copy(text_before(assignment, "="));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(name, endings[i]))
            return true;
    return false;
}

/* An image that starts in one of these keeps no program there. */
static bool is_shared_folder(const char *folder) {
    static const char *const shared[] = {"/", "/tmp", "/home", "/root", "/mnt"};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (strcmp(folder, shared[i]) == 0)
            return true;
    return false;
}

void image_find_places(const struct image *image, struct image_places *places) {
    const cJSON *config = jtree_get(image->details, "Config");
    AUTO_FREE char *folder = path_tidy("/", jtree_text(config, "WorkingDir"));
    if (!is_shared_folder(folder))
        strv_add(&places->trees, folder);

    AUTO_STRV struct strv words = {0};
    jtree_read_strings(jtree_get(config, "Entrypoint"), &words);
    jtree_read_strings(jtree_get(config, "Cmd"), &words);
    for (size_t i = 0; i < words.len; i++)
        add_paths_in(&places->programs, words.items[i]);

    AUTO_STRV struct strv variables = {0};
    jtree_read_strings(jtree_get(config, "Env"), &variables);
    for (size_t i = 0; i < variables.len; i++)
        if (names_programs(variables.items[i]))
            add_paths_in(&places->programs, variables.items[i]);
}
