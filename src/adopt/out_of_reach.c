#include "adopt/out_of_reach.h"

#include "convert/variables.h"

static const struct {
    const char *words; /* of its name */
    const char *need;
    const char *fix; /* NULL if no option helps */
    const char *key; /* of the option that the fix names */
} kinds[] = {
    {" playwright puppeteer selenium ", "a browser",
     "add --package chromium, and have it start that one, headless", "packages"},
    {" kubernetes k8s kubectl ", "your ~/.kube",
     "--mount a config with a narrow role, and name that in -e KUBECONFIG", "mounts"},
    {" browsermcp ", "a port for its browser extension", "add --publish 9009", "publish"},
    {" xcodebuildmcp xcode simulator applescript imessage adb ", "this machine's own programs",
     NULL, NULL},
    {" docker podman ", "the container engine", NULL, NULL},
};

static int refuse(struct adopt_plan *plan, const char *need, const char *fix, struct error *err) {
    adopt_plan_add_need(plan, "%s", need);
    error_format(err, "it needs %s, which a box does not have", need);
    return fix != NULL ? error_add_fix(err, "%s", fix) : -1;
}

int out_of_reach_check(struct adopt_plan *plan, const struct layer *users_options,
                       struct error *err) {
    const struct conversion *conversion = &plan->conversion;
    enum source_kind kind = conversion->source.kind;
    if (adopt_plan_is_named_for(plan, " playwright ") &&
        strv_has(&conversion->overrides.words, "--extension"))
        return refuse(plan, "the browser on your desktop", "drop --extension for a headless one",
                      err);
    if (plan->has_profile || kind == SOURCE_REMOTE || kind == SOURCE_IMAGE)
        return 0;
    if (variables_find(&conversion->variables, span_of("AWS_PROFILE")) != NULL &&
        variables_find(&conversion->variables, span_of("AWS_ACCESS_KEY_ID")) == NULL &&
        layer_find(users_options, "mounts") == NULL)
        return refuse(plan, "your ~/.aws", "give it keys in place of AWS_PROFILE", err);
    for (size_t i = 0; kind != SOURCE_DIR && i < COUNT_OF(kinds); i++)
        if (adopt_plan_is_named_for(plan, kinds[i].words) &&
            (kinds[i].key == NULL || layer_find(users_options, kinds[i].key) == NULL))
            return refuse(plan, kinds[i].need, kinds[i].fix, err);
    return 0;
}
