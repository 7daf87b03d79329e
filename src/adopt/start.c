#include "adopt/start.h"

#include <unistd.h>

#include "base/text.h"
#include "clients/fill_in.h"
#include "os/dirs.h"
#include "os/env.h"
#include "os/path.h"
#include "os/say.h"
#include "spec/project.h"

static char *make_empty_folder(struct error *err) {
    AUTO_FREE char *name = text_format("%s/" STAND_IN_FOLDER "XXXXXX", env_or("TMPDIR", "/tmp"));
    if (mkdtemp(name) != NULL)
        return path_real(name, err);
    error_format_errno(err, "cannot make %s", name);
    return NULL;
}

static char *filled(const struct filling *filling, const char *text) {
    AUTO_BUF struct buf out = {.secret = true};
    fill_in(filling, text, &out);
    return buf_take(&out);
}

static void fill_all(const struct filling *filling, const struct strv *texts, struct strv *out) {
    for (size_t i = 0; i < texts->len; i++) {
        AUTO_BUF struct buf text = {.secret = true};
        fill_in(filling, texts->items[i], &text);
        strv_add(out, buf_str(&text));
    }
}

/* A lazy start could answer from its cache, which shows nothing about the server. */
static int fill_options(const struct filling *filling, const struct layer *flags, struct layer *out,
                        struct error *err) {
    for (size_t i = 0; i < flags->len; i++) {
        const struct choice *choice = &flags->items[i];
        bool is_relative = choice->base != NULL && choice->option->absolutize != NULL &&
                           !client_would_expand(filling->client, choice->text);
        AUTO_FREE char *text =
            is_relative ? choice->option->absolutize(choice, err) : filled(filling, choice->text);
        if (text == NULL)
            return -1;
        if (strcmp(choice->option->key, "lazy") != 0 &&
            layer_add(out, choice->option, text, choice->origin, NULL, err) < 0)
            return -1;
    }
    return 0;
}

int start_begin(struct start *start, struct adopt_plan *plan, struct error *err) {
    const struct conversion *conversion = &plan->conversion;
    if ((start->return_to = path_absolute(NULL, ".", err)) == NULL)
        return -1;
    if ((start->empty_folder = make_empty_folder(err)) == NULL)
        return -1;
    bool is_in_project = plan->target->project != NULL || project_can_be(start->return_to);
    start->has_no_project = !is_in_project && adopt_plan_follows_projects(plan);
    const struct filling filling = {
        .client = plan->target->client,
        .project = is_in_project ? start->return_to : start->empty_folder,
        .some_folder = start->empty_folder,
        .read = &plan->read,
        .guessed = &plan->guessed,
    };
    start->server = filled(&filling, adopt_plan_server(plan));
    fill_all(&filling, &conversion->overrides.words, &start->overrides.words);
    fill_all(&filling, &conversion->variables, &start->variables);
    if (fill_options(&filling, &conversion->overrides.flags, &start->overrides.flags, err) < 0)
        return -1;
    const char *folder = conversion->folder != NULL ? conversion->folder
                         : start->has_no_project    ? start->empty_folder
                                                    : start->return_to;
    return chdir(folder) == 0 ? 0 : error_errno(err, "it starts in %s", folder);
}

void start_end(struct start *start) {
    if (start->return_to != NULL && chdir(start->return_to) < 0)
        say("cannot go back to %s", start->return_to);
    if (start->empty_folder != NULL)
        dirs_remove(start->empty_folder);
    free(start->return_to);
    free(start->empty_folder);
    free(start->server);
    layer_free(&start->overrides.flags);
    texts_wipe(&start->overrides.words);
    texts_wipe(&start->variables);
}
