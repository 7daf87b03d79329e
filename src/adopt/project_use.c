#include "adopt/project_use.h"

#include "base/text.h"
#include "clients/convert.h"
#include "os/path.h"

/* Words in the names of servers that are about the code at hand. */
#define PROJECT_WORDS                                                                              \
    " git eslint lint linter repomix shadcn serena codebase code lsp language typescript nx "      \
    "angular next storybook task taskmaster tasks backlog workflow prisma nuxt vite vitest jest "  \
    "biome semgrep snyk ast ripgrep filesystem commander markitdown firebase convex expo "

static bool has_writable_mount(const struct conversion *conversion) {
    const struct layer *flags = &conversion->overrides.flags;
    for (size_t i = 0; i < flags->len; i++)
        if (strcmp(flags->items[i].option->key, "mounts") == 0 &&
            text_ends(flags->items[i].text, ":rw"))
            return true;
    return false;
}

static bool needs_the_project(const struct adopt_plan *plan) {
    const struct conversion *conversion = &plan->conversion;
    const struct source *source = &conversion->source;
    const char *project = conversion->folder != NULL ? conversion->folder : plan->target->project;
    if (project == NULL && !target_follows_projects(plan->target))
        return false;
    if (has_writable_mount(conversion))
        return false; /* it has been told where to work */
    if (adopt_plan_is_named_for(plan, PROJECT_WORDS))
        return true;
    if (plan->has_profile || project == NULL)
        return false;
    if (source->kind == SOURCE_DIR && path_below(source->package, project) != NULL)
        return true;
    /* One that has a key is most likely the client of some service. */
    return conversion->folder != NULL || !conversion_has(conversion, "secrets");
}

/* A client that has a variable for the project may start its servers anywhere. */
static int add_project(struct adopt_plan *plan, struct error *err) {
    const char *variable = plan->target->client->project_variable;
    if (variable != NULL && plan->conversion.folder == NULL)
        return conversion_set(&plan->conversion, "workspace", variable, err);
    return conversion_set(&plan->conversion, "project", "true", err);
}

int project_use_add(struct adopt_plan *plan, const struct layer *users_options, struct error *err) {
    struct conversion *conversion = &plan->conversion;
    enum source_kind kind = conversion->source.kind;
    if (kind == SOURCE_REMOTE)
        return 0;
    bool is_chosen = layer_find(users_options, "workspace") != NULL ||
                     layer_find(users_options, "project") != NULL;
    if (conversion_has(conversion, "workspace"))
        conversion_unset(conversion, "project");
    bool has_one = conversion_has(conversion, "workspace") || conversion_has(conversion, "project");
    /* An image never had the folder that its client started in. */
    if (!is_chosen && !has_one && kind != SOURCE_IMAGE && needs_the_project(plan)) {
        if (add_project(plan, err) < 0)
            return -1;
        has_one = true;
    }
    bool can_write = is_chosen || has_one || has_writable_mount(conversion);
    if (!can_write && layer_find(users_options, "mounts") == NULL)
        conversion_unset(conversion, "hide"); /* that was to keep it from changing its envFile */
    if (can_write && adopt_plan_is_named_for(plan, " git "))
        return conversion_set(conversion, "git", "true", err);
    return 0;
}
