/* Where each AI client keeps its settings, from which it runs commands. This one table says which
 * file `config` edits, which mounts are refused, and which paths of a project are protected. */
#pragma once

#include "base/strv.h"

enum client_id {
    CLIENT_CLAUDE_DESKTOP,
    CLIENT_CLAUDE_CODE,
    CLIENT_CURSOR,
    CLIENT_VSCODE,
    CLIENT_WINDSURF,
    CLIENT_ZED,
    CLIENT_CODEX,
    CLIENT_GEMINI,
    CLIENT_OPENCODE,
    CLIENT_OPENCLAW,
    CLIENT_COPILOT,
    CLIENT_ANTIGRAVITY,
    CLIENT_VSCODE_INSIDERS,
    CLIENT_VSCODE_SERVER,
    CLIENT_AMAZON_Q,
    CLIENT_AMP,
    CLIENT_CLINE,
    CLIENT_CONTINUE,
    CLIENT_CRUSH,
    CLIENT_DEVIN,
    CLIENT_FACTORY,
    CLIENT_GOOSE,
    CLIENT_JUNIE,
    CLIENT_KIMI,
    CLIENT_KIMI_CODE,
    CLIENT_KIRO,
    CLIENT_LM_STUDIO,
    CLIENT_QWEN,
    CLIENT_ROO,
    CLIENT_TRAE,
    CLIENT_VIBE,
    CLIENT_WARP,
    CLIENT_KINDS,
};

/* Where a client runs for somebody who has us in WSL. */
enum client_side {
    SIDE_LINUX,
    SIDE_WINDOWS,
    SIDE_EITHER, /* it is both a desktop and a terminal program */
};

/* In a path, "~/" is the home folder, "CONFIG/" the XDG config folder, and "APP/" the system's
 * folder for applications' settings. Only `user_file` is never NULL. */
struct client_files {
    const char *user_file;   /* has the user's servers */
    const char *other_file;  /* of another version; used if it is there and `user_file` is not */
    const char *hidden_file; /* beside `user_file`, and read only while that is absent */
    const char *places[3];   /* all of the user's settings, and the machine's */
    bool ignores_xdg_on_macos;

    enum client_side side;
    const char *windows_file; /* on Windows, used instead of `user_file` if its folder is there */

    /* Variables that move the user's file. The first that is set counts. */
    const char *file_variable;   /* names the file */
    const char *folder_variable; /* names its folder */
    const char *home_variable;   /* stands for "~" */

    const char *project_file;     /* has a project's servers */
    const char *project_paths[6]; /* all of a project's settings */
};

extern const struct client_files client_files[CLIENT_KINDS];

/* The user's file, where the client looks for it now. The caller frees it; NULL on failure. */
char *client_files_user_file(const struct client_files *client, struct error *err);

/* The same for the client on Windows, where the user has this home folder. */
char *client_files_windows_file(const struct client_files *client, const char *home);

/* Appends each tidy path where some client may keep the settings of the user with this home
 * folder: the usual places on any system, and those that variables name. The list fails if one of
 * those cannot be made absolute. */
void client_files_places(const char *home, struct strv *places);
