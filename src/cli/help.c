#include "cli/verb.h"

#include <stdio.h>

#include "cli/output.h"
#include "os/say.h"

#define FLAG_COLUMN 32
#define LINE_MAX_COLUMNS 100

static void print_flag(char letter, const char *name, const char *value, const char *help) {
    int used = letter != 0 ? printf("  -%c, --%s", letter, name) : printf("      --%s", name);
    if (value != NULL)
        used += printf(" %s", value);
    if (used > FLAG_COLUMN - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", FLAG_COLUMN - used, "", help);
}

static bool is_common(const struct flag *flag) {
    static const char *const common[] = {"project", "workspace",  "mount", "data",
                                         "package", "allow-host", "env",   "secret",
                                         "policy",  "deny-tool"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (strcmp(flag->name, common[i]) == 0)
            return true;
    return false;
}

/* A verb that takes a server's options has dozens, so its own and the common ones come first. */
static bool comes_first(const struct verb *verb, size_t index, const struct flag *flag) {
    bool is_own = index < VERB_FLAGS_MAX && verb->flags[index].name != NULL;
    return !verb->takes_options || is_own || is_common(flag);
}

static void print_flags(const struct verb *verb, bool first_ones, const char *heading) {
    bool has_heading = false;
    struct flag flag;
    for (size_t i = 0; verb_flag_at(verb, i, &flag); i++) {
        if (comes_first(verb, i, &flag) != first_ones)
            continue;
        if (!has_heading)
            printf("\n%s:\n", heading);
        has_heading = true;
        print_flag(flag.letter, flag.name, flag.value, flag.help);
    }
}

/* Only `help run` explains the rarer options, so that the other verbs' help fits a screen. */
static void print_names_of_rarer_flags(const struct verb *verb) {
    size_t used = 0;
    struct flag flag;
    puts("\nMore options:");
    for (size_t i = 0; verb_flag_at(verb, i, &flag); i++) {
        if (comes_first(verb, i, &flag))
            continue;
        AUTO_BUF struct buf name = {0};
        buf_printf(&name, "  --%s", flag.name);
        if (flag.value != NULL)
            buf_printf(&name, " %s", flag.value);
        if (used + name.len > LINE_MAX_COLUMNS) {
            putchar('\n');
            used = 0;
        }
        fputs(buf_str(&name), stdout);
        used += name.len;
    }
    puts("\n\n`mcp-box help run` explains each of those.");
}

static void print_overview(void) {
    puts("mcp-box runs MCP servers in a locked-down container.\n\nUsage: mcp-box VERB ...");
    for (const struct verb *const *verb = verbs; *verb != NULL; verb++) {
        if (verb_heading(*verb) != NULL)
            printf("\n%s:\n", verb_heading(*verb));
        if ((*verb)->summary != NULL)
            printf("  %-10s %s\n", (*verb)->name, (*verb)->summary);
    }
    puts("\nTry: mcp-box call shell run_command command=id\n"
         "`mcp-box help VERB` shows a verb's options.");
}

void help_print(const struct verb *verb) {
    if (verb == NULL || verb->summary == NULL) {
        print_overview();
        return;
    }
    const char *operands = verb->operands != NULL ? verb->operands : "";
    printf("Usage: mcp-box %s%s%s%s\n", verb->name, operands[0] != '\0' ? " " : "", operands,
           verb_usage_ending(verb));
    if (verb->takes_line) {
        const char *after_server = verb->min_operands > 1 ? strchr(operands, ' ') : NULL;
        printf("       mcp-box %s%s [options] -- COMMAND LINE\n", verb->name,
               after_server != NULL ? after_server : "");
    }
    printf("\n%s.\n", verb->summary);
    if (verb->details != NULL)
        printf("\n%s\n", verb->details);
    if ((verb->offers & OFFER_IDS) != 0)
        puts("\nFor an ID, its start serves too, and `last` is the newest box.");
    if (verb->offers == OFFER_IDS)
        puts("A server's name is its newest box.");
    print_flags(verb, true, "Options");
    if (verb == &verb_run)
        print_flags(verb, false, "More options");
    else if (verb->takes_options)
        print_names_of_rarer_flags(verb);
}

static int run_help(const struct invocation *call, struct error *err) {
    const struct verb *verb = NULL;
    if (call->operands.len > 0 && (verb = verb_find(call->operands.items[0], err)) == NULL) {
        say("%s", err->text);
        return EXIT_USAGE;
    }
    help_print(verb);
    return 0;
}

const struct verb verb_help = {
    .name = "help",
    .operands = "[VERB]",
    .offers = OFFER_VERBS,
    .summary = "Explain a verb",
    .max_operands = 1,
    .run = run_help,
};

static int run_version(const struct invocation *call, struct error *err) {
    if (invocation_flag(call, "json") != NULL)
        return output_json(span_of("{\"version\":\"" MCP_BOX_VERSION "\"}"), err);
    puts("mcp-box " MCP_BOX_VERSION);
    return 0;
}

const struct verb verb_version = {
    .name = "version",
    .summary = "Print the version",
    .flags = {FLAG_JSON},
    .run = run_version,
};
