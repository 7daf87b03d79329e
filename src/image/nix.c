#include "image/nix.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/lines.h"
#include "base/text.h"
#include "engine/info.h"
#include "image/nix_log.h"
#include "image/progress.h"
#include "os/dirs.h"
#include "os/process.h"
#include "os/program.h"
#include "os/settings.h"

#define NIX_LIMIT_S (3 * 3600)        /* with no binary cache it builds a compiler first */
#define NIX_LINE_MAX_BYTES (16 * MIB) /* an answer in JSON is one line */

char *nix_find(struct error *err) {
    static const char *const places[] = {"~/.nix-profile/bin", "~/.local/state/nix/profile/bin",
                                         "/nix/var/nix/profiles/default/bin",
                                         "/run/current-system/sw/bin", NULL};
    const char *chosen = setting_text(SETTING_NIX);
    if (chosen != NULL && access(chosen, X_OK) < 0) {
        error_format_errno(err, "MCP_BOX_NIX names %s", chosen);
        return NULL;
    }
    char *path = chosen != NULL ? text_format("%s", chosen) : program_find("nix", places);
    if (path == NULL)
        error_format(err, "Nix is not installed (or name it in MCP_BOX_NIX)");
    return path;
}

static void take_line(struct nix_log *log, struct span line) {
    enum nix_line kind = nix_log_take(log, line);
    line = text_trim(line);
    if (kind == NIX_LINE_PLAN)
        progress_report(PROGRESS_STEP, "Nix: %.*s",
                        SPAN_ARG(span_head(line, line.len - (span_end(line)[-1] == ':'))));
    else if (kind == NIX_LINE_STEP)
        progress_report(PROGRESS_DETAIL, "[%" PRIu64 "/%" PRIu64 "] %.*s", log->steps_begun,
                        log->steps_planned, SPAN_ARG(line));
    else if (kind == NIX_LINE_OTHER && line.len > 0)
        progress_report(PROGRESS_DETAIL, "%.*s", SPAN_ARG(line));
}

static int follow(struct process *nix, struct nix_log *log, struct error *err) {
    AUTO(lines_free) struct lines lines = {.max_bytes = NIX_LINE_MAX_BYTES};
    for (ssize_t count = 1; count > 0;) {
        char bytes[16 * KIB];
        if ((count = process_read(nix, bytes, sizeof bytes, err)) < 0)
            return -1;
        struct span rest = count > 0 ? (struct span){bytes, (size_t)count} : span_of("\n");
        struct span line;
        for (enum line_kind kind; (kind = lines_next(&lines, &rest, &line)) != LINE_NONE;)
            if (kind == LINE_WHOLE)
                take_line(log, line);
            else /* if that was the answer, a line that the flake printed must not stand in */
                buf_clear(&log->json);
    }
    return process_wait(nix, err);
}

static int run(const struct strv *words, struct nix_log *log, struct error *err) {
    AUTO_FREE char *program = nix_find(err);
    if (program == NULL)
        return IMAGE_UNAVAILABLE;
    AUTO_STRV struct strv argv = {0};
    strv_add(&argv, program);
    strv_add(&argv, "--extra-experimental-features");
    strv_add(&argv, "nix-command flakes");
    strv_add_all(&argv, words);
    struct process_request request = {
        .argv = argv.items, .errors = PROCESS_STDERR_MERGED, .timeout_s = NIX_LIMIT_S};
    AUTO_PROCESS struct process nix = {0};
    if (process_start(&nix, &request, err) < 0)
        return IMAGE_UNAVAILABLE;
    int status = follow(&nix, log, err);
    if (status == 0)
        return buf_check(&log->json, err);
    if (status < 0)
        error_format_context(err, "%s", program);
    else if (log->cause.len > 0)
        error_format(err, "Nix says: %s", buf_str(&log->cause));
    else
        error_format(err, "%s ended with status %d", program, status);
    return log->saw_hash_mismatch ? -1 : IMAGE_UNAVAILABLE;
}

cJSON *nix_ask(const struct strv *words, struct error *err) {
    AUTO_NIX_LOG struct nix_log log = {0};
    if (run(words, &log, err) < 0)
        return NULL;
    cJSON *answer = cJSON_ParseWithLength(buf_str(&log.json), log.json.len);
    if (answer == NULL)
        error_format(err, "`nix %s` gave no readable answer", words->items[0]);
    return answer;
}

/* Not with --json, whose shape and flags differ from one release of Nix to the next. */
int nix_list_closure(const char *path, struct strv *paths, struct error *err) {
    AUTO_STRV struct strv words = {0};
    strv_add(&words, "path-info");
    strv_add(&words, "--recursive");
    strv_add(&words, path);
    AUTO_NIX_LOG struct nix_log log = {0};
    int status = run(&words, &log, err);
    if (status < 0)
        return status;
    if (log.paths.len == 0 || log.has_too_many_paths)
        return error_set(err, "Nix listed no closure of %s, or one of over %d paths", path,
                         NIX_LOG_MAX_PATHS);
    strv_add_all(paths, &log.paths);
    strv_sort(paths);
    return 0;
}

const cJSON *nix_main_output(const cJSON *answer) {
    const cJSON *outputs = jtree_get(cJSON_GetArrayItem(answer, 0), "outputs");
    const cJSON *out = jtree_get(outputs, "out");
    return out != NULL || !cJSON_IsObject(outputs) ? out : cJSON_GetArrayItem(outputs, 0);
}

static int make_link_folder(struct nix_result *result, struct error *err) {
    char folder[sizeof result->link_folder] = "/tmp/mcp-box-result-XXXXXX";
    if (mkdtemp(folder) == NULL)
        return error_errno(err, "cannot make a folder in /tmp");
    memcpy(result->link_folder, folder, sizeof folder);
    return 0;
}

int nix_build(const char *installable, const struct strv *options, struct nix_result *result,
              struct error *err) {
    if (make_link_folder(result, err) < 0)
        return IMAGE_UNAVAILABLE;
    AUTO_STRV struct strv words = {0};
    strv_add(&words, "build");
    strv_add(&words, "--out-link");
    strv_addf(&words, "%s/result", result->link_folder);
    strv_add(&words, "--json");
    strv_add(&words, "--no-write-lock-file");
    strv_add_all(&words, options);
    strv_add(&words, "--");
    strv_add(&words, installable);
    AUTO_NIX_LOG struct nix_log log = {0};
    int status = run(&words, &log, err);
    if (status < 0)
        return status;
    AUTO_JTREE cJSON *answer = cJSON_ParseWithLength(buf_str(&log.json), log.json.len);
    const char *path = cJSON_GetStringValue(nix_main_output(answer));
    if (path == NULL || path[0] != '/')
        return error_set(err, "Nix built %s, but named no result", installable);
    result->path = text_format("%s", path);
    return 0;
}

void nix_result_free(struct nix_result *result) {
    if (result->link_folder[0] != '\0')
        dirs_remove(result->link_folder);
    free(result->path);
    *result = (struct nix_result){0};
}

const char *nix_system(const struct engine *engine, struct error *err) {
    struct engine_info engine_info;
    if (engine_info_read(engine, &engine_info, err) < 0)
        return NULL;
    if (strcmp(engine_info.arch, "amd64") == 0)
        return "x86_64-linux";
    if (strcmp(engine_info.arch, "arm64") == 0)
        return "aarch64-linux";
    error_format(err, "the engine runs on %s, and Nix is used only for amd64 and arm64",
                 engine_info.arch);
    return NULL;
}
