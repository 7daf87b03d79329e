#include "image/nix.h"

#include <unistd.h>

#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "engine/traits.h"
#include "host/env.h"
#include "host/process.h"
#include "host/program.h"
#include "image/progress.h"

#define NIX_LIMIT_S (3 * 3600)        /* with no binary cache it builds a compiler first */
#define NIX_LINE_MAX_BYTES (16 * MIB) /* a closure is listed on one line, at about 1 KiB a path */

char *nix_find(struct error *err) {
    static const char *const places[] = {"~/.nix-profile/bin", "~/.local/state/nix/profile/bin",
                                         "/nix/var/nix/profiles/default/bin",
                                         "/run/current-system/sw/bin", NULL};
    const char *chosen = env_get("MCP_BOX_NIX");
    if (chosen != NULL && access(chosen, X_OK) < 0) {
        error_format_errno(err, "MCP_BOX_NIX names %s", chosen);
        return NULL;
    }
    char *path = chosen != NULL ? text_format("%s", chosen) : program_find("nix", places);
    if (path == NULL)
        error_format(err, "Nix is not installed (or name it in MCP_BOX_NIX)");
    return path;
}

struct transcript {
    struct buf *json;
    struct error failure;
    bool saw_mismatch;
};

static void take_line(struct transcript *transcript, struct span line) {
    struct error ignored;
    struct span value;
    if ((span_starts(line, "[") || span_starts(line, "{")) &&
        json_parse(line, &value, &ignored) == 0) {
        buf_clear(transcript->json);
        buf_add_span(transcript->json, value);
        return;
    }
    line = text_trim(line);
    if (line.len == 0)
        return;
    progress_report(PROGRESS_DETAIL, "%.*s", (int)line.len, line.ptr);
    if (!span_starts(line, "error:"))
        return;
    if (span_contains(line, "hash mismatch"))
        transcript->saw_mismatch = true;
    /* The first that says anything is the cause; those after it are its consequences. */
    struct span cause = text_trim(span_skip(line, 6));
    if (transcript->failure.text[0] == '\0')
        error_format(&transcript->failure, "%.*s", SPAN_ARG(span_head(cause, 400)));
}

static int follow(struct process *nix, struct transcript *transcript, struct error *err) {
    AUTO(lines_free) struct lines lines = {.max_bytes = NIX_LINE_MAX_BYTES};
    for (ssize_t count = 1; count > 0;) {
        char bytes[16 * KIB];
        if ((count = process_read(nix, bytes, sizeof bytes, err)) < 0)
            return -1;
        struct span rest = count > 0 ? (struct span){bytes, (size_t)count} : span_of("\n");
        struct span line;
        for (enum line_kind kind; (kind = lines_next(&lines, &rest, &line)) != LINE_NONE;)
            if (kind == LINE_WHOLE)
                take_line(transcript, line);
            else /* if that was the answer, a line that the flake printed must not stand in */
                buf_clear(transcript->json);
    }
    return process_wait(nix, err);
}

int nix_run(const struct strv *words, struct buf *json, struct error *err) {
    AUTO_FREE char *program = nix_find(err);
    if (program == NULL)
        return IMAGE_UNAVAILABLE;
    AUTO_STRV struct strv argv = {0};
    strv_add(&argv, program);
    strv_add(&argv, "--extra-experimental-features");
    strv_add(&argv, "nix-command flakes");
    strv_add_all(&argv, words);
    if (strv_check(words, err) < 0 || strv_check(&argv, err) < 0)
        return -1;
    struct process_request request = {
        .argv = argv.items, .errors = PROCESS_STDERR_MERGED, .timeout_s = NIX_LIMIT_S};
    AUTO_PROCESS struct process nix = {0};
    struct transcript transcript = {.json = json};
    if (process_start(&nix, &request, err) < 0)
        return IMAGE_UNAVAILABLE;
    int status = follow(&nix, &transcript, err);
    if (status == 0)
        return buf_check(json, err);
    if (status < 0)
        error_format_context(err, "%s", program);
    else if (transcript.failure.text[0] != '\0')
        error_format(err, "Nix says: %s", transcript.failure.text);
    else
        error_format(err, "%s ended with status %d", program, status);
    return transcript.saw_mismatch ? -1 : IMAGE_UNAVAILABLE;
}

int nix_build(const char *installable, const struct strv *options, struct buf *path,
              struct error *err) {
    AUTO_STRV struct strv words = {0};
    strv_add(&words, "build");
    strv_add(&words, "--no-link");
    strv_add(&words, "--json");
    strv_add(&words, "--no-write-lock-file");
    if (options != NULL)
        strv_add_all(&words, options);
    strv_add(&words, "--");
    strv_add(&words, installable);
    AUTO_BUF struct buf json = {0};
    int result = nix_run(&words, &json, err);
    if (result < 0)
        return result;
    AUTO_DOCUMENT cJSON *built = cJSON_ParseWithLength(buf_str(&json), json.len);
    const cJSON *outputs = document_get(cJSON_GetArrayItem(built, 0), "outputs");
    const cJSON *output = document_get(outputs, "out");
    const char *found =
        cJSON_GetStringValue(output != NULL ? output : cJSON_GetArrayItem(outputs, 0));
    if (found == NULL || found[0] != '/')
        return error_set(err, "Nix built %s, but named no result", installable);
    buf_add_str(path, found);
    return buf_check(path, err);
}

const char *nix_system(const struct engine *engine, struct error *err) {
    struct traits traits;
    if (traits_read(engine, &traits, err) < 0)
        return NULL;
    if (strcmp(traits.arch, "amd64") == 0)
        return "x86_64-linux";
    if (strcmp(traits.arch, "arm64") == 0)
        return "aarch64-linux";
    error_format(err, "the engine runs on %s, and Nix is used only for amd64 and arm64",
                 traits.arch);
    return NULL;
}
