/* The man page, from the same tables as help. `make install` runs it. */
#include "cli/verb.h"

#include <stdio.h>

#include "os/settings.h"

static void put_text(const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && (*at == '.' || *at == '\''))
            fputs("\\&", stdout);
        const char *escape = *at == '\\'                  ? "\\e"
                             : *at == '-'                 ? "\\-"
                             : *at == '`'                 ? "\\(ga"
                             : *at == '\''                ? "\\(aq"
                             : *at == '\n' && starts_line ? ".PP\n"
                                                          : NULL;
        if (escape != NULL)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
}

static void put_flag(const struct flag *flag) {
    fputs(".TP\n", stdout);
    if (flag->letter != 0)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", stdout);
    put_text(flag->name);
    fputs(flag->value != NULL ? "\\fR \\fI" : "", stdout);
    put_text(flag->value != NULL ? flag->value : "");
    fputs("\\fR\n", stdout);
    put_text(flag->help);
    fputs(".\n", stdout);
}

static void put_verb(const struct verb *verb) {
    printf(".SS \"%s%s", verb->name, verb->operands != NULL ? " " : "");
    put_text(verb->operands != NULL ? verb->operands : "");
    put_text(verb_usage_ending(verb));
    fputs("\"\n", stdout);
    put_text(verb->summary);
    fputs(".\n", stdout);
    if (verb->details != NULL) {
        fputs(".PP\n", stdout);
        put_text(verb->details);
        putchar('\n');
    }
    struct verb own = *verb;
    own.takes_options = false;
    struct flag flag;
    for (size_t i = 0; verb_flag_at(&own, i, &flag); i++)
        put_flag(&flag);
}

static void put_setting(const struct setting_row *row) {
    printf(".TP\n.B %s\n", row->name);
    put_text(row->meaning);
    if (row->fallback != NULL) {
        fputs(". The default is ", stdout);
        put_text(row->fallback);
    }
    fputs(".\n", stdout);
}

static int run(const struct invocation *call, struct error *err) {
    (void)call;
    (void)err;
    puts(".TH MCP-BOX 1 \"\" \"mcp-box " MCP_BOX_VERSION "\"\n"
         ".SH NAME\nmcp\\-box \\- run MCP servers in a locked\\-down container\n"
         ".SH SYNOPSIS\n.B mcp\\-box\n.I VERB\n\\&...\n"
         ".SH DESCRIPTION\n"
         "A server gets a read\\-only root, no capabilities, and only the folders and hosts\n"
         "that are named for it.\n"
         "SERVER is a name that \\fBlist\\fR shows, or a source: npm:PKG, pypi:PKG, image:REF,\n"
         "git:URL, nix:INSTALLABLE, dir:PATH, or the URL of a remote server.\n"
         ".SH VERBS");
    for (const struct verb *const *verb = verbs; *verb != NULL; verb++)
        if ((*verb)->summary != NULL)
            put_verb(*verb);
    puts(".SH OPTIONS\nThese set up a server, for each verb that takes [options].");
    struct flag flag;
    for (size_t i = 0; verb_flag_at(&(struct verb){.takes_options = true}, i, &flag); i++)
        put_flag(&flag);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < SETTING_COUNT; i++)
        put_setting(&setting_rows[i]);
    puts(".SH FILES\n"
         ".TP\n.I $XDG_CONFIG_HOME/mcp\\-box/servers.yaml\nYour own servers and policies.\n"
         ".TP\n.I /etc/mcp\\-box/servers.yaml\nThe same, for every user.\n"
         ".TP\n.I $XDG_STATE_HOME/mcp\\-box/\nAudit logs, and backups of clients' settings.\n"
         ".SH EXIT STATUS\n"
         "0 on success, 1 on failure and 2 on misuse, unless a verb says otherwise.");
    return 0;
}

const struct verb verb_manual = {.name = "__manual", .run = run};
