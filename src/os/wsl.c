#include "os/wsl.h"

#include <ctype.h>
#include <dirent.h>
#include <strings.h>

#include "base/text.h"
#include "os/env.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/process.h"
#include "os/program.h"

#define HOME_VARIABLE "USERPROFILE"
#define CMD_LIMIT_S 10
#define CMD_OUTPUT_MAX_BYTES 8192
#define HOMES_MAX 256

const char *wsl_distro(void) {
    return env_get("WSL_DISTRO_NAME");
}

char *wsl_linux_path(const char *text) {
    if (!isalpha((unsigned char)text[0]) || text[1] != ':' || (text[2] != '\\' && text[2] != '/'))
        return NULL;
    AUTO_FREE char *drive = platform_windows_drive(text[0]);
    AUTO_FREE char *spelled = text_format("%s%s", drive, text + strlen("C:"));
    for (char *slash = spelled + strlen(drive); (slash = strchr(slash, '\\')) != NULL;)
        *slash = '/';
    return path_tidy("/", spelled);
}

/* WSL hands the variable over in either spelling, as WSLENV says. NULL if it names no folder. */
static char *folder_named(const char *text) {
    char *path = text[0] == '/' ? path_tidy("/", text) : wsl_linux_path(text);
    if (path != NULL && path_is_folder(path))
        return path;
    free(path);
    return NULL;
}

static char *ask_cmd(void) {
    AUTO_FREE char *system = wsl_linux_path("C:/Windows/System32");
    AUTO_FREE char *cmd = program_find("cmd.exe", (const char *const[]){system, NULL});
    AUTO_BUF struct buf output = {0};
    /* chcp has it answer in UTF-8. `set`, unlike `echo`, minds no & in the value. */
    char *argv[] = {cmd, (char[]){"/d"}, (char[]){"/c"},
                    (char[]){"chcp 65001 >nul & set " HOME_VARIABLE}, NULL};
    struct process_request request = {
        .argv = argv, .errors = PROCESS_STDERR_DROPPED, .timeout_s = CMD_LIMIT_S};
    if (cmd == NULL || process_run(&request, CMD_OUTPUT_MAX_BYTES, &output, NULL) != 0)
        return NULL;
    struct span line;
    for (struct span rest = buf_view(&output); text_split(&rest, '\n', &line);) {
        AUTO_FREE char *value = text_copy(span_skip(text_trim(line), strlen(HOME_VARIABLE "=")));
        if (span_starts(line, HOME_VARIABLE "="))
            return folder_named(value);
    }
    return NULL;
}

const char *wsl_windows_home(struct error *err) {
    static char *home;
    static bool has_looked;
    if (!has_looked)
        home = env_get(HOME_VARIABLE) != NULL ? folder_named(env_get(HOME_VARIABLE)) : ask_cmd();
    has_looked = true;
    if (home == NULL) {
        error_format(err, "cannot find your Windows home folder; set " HOME_VARIABLE
                          " to it, as in /mnt/c/Users/NAME");
        error_mark(err, ERROR_NOT_FOUND);
    }
    return home;
}

void wsl_windows_homes(struct strv *homes) {
    AUTO_FREE char *named = folder_named(env_or(HOME_VARIABLE, ""));
    AUTO_FREE char *users = wsl_linux_path("C:/Users");
    if (named != NULL)
        strv_add(homes, named);
    DIR *listing = opendir(users);
    if (listing == NULL)
        return;
    for (const struct dirent *entry; homes->len < HOMES_MAX && (entry = readdir(listing)) != NULL;)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG && entry->d_type != DT_LNK &&
            strcasecmp(entry->d_name, "Public") != 0)
            strv_addf(homes, "%s/%s", users, entry->d_name);
    closedir(listing);
}
