#include "cli/verb.h"

#include <stdio.h>

#include "cli/output.h"
#include "host/say.h"
#include "spec/options.h"

#define FLAG_COLUMN 32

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

static void print_overview(void) {
    puts("mcp-box runs MCP servers in a locked-down container.\n\nUsage: mcp-box VERB ...\n");
    for (const struct verb *const *verb = verbs; *verb != NULL; verb++)
        if ((*verb)->summary != NULL)
            printf("  %-9s %s\n", (*verb)->name, (*verb)->summary);
    puts("\nTry: mcp-box call shell run_command '{\"command\":\"id\"}'\n"
         "`mcp-box help VERB` shows a verb's options.");
}

void help_print(const struct verb *verb) {
    if (verb == NULL || verb->summary == NULL) {
        print_overview();
        return;
    }
    printf("Usage: mcp-box %s%s%s%s\n\n%s.\n", verb->name, verb->operands != NULL ? " " : "",
           verb->operands != NULL ? verb->operands : "",
           verb->takes_options ? " [options] [-- WORDS]" : "", verb->summary);
    if (verb->details != NULL)
        printf("\n%s\n", verb->details);
    if (verb->takes_options || verb->takes_file || verb->flags[0].name != NULL)
        puts("\nOptions:");
    for (size_t i = 0; i < VERB_FLAGS_MAX && verb->flags[i].name != NULL; i++)
        print_flag(verb->flags[i].letter, verb->flags[i].name, verb->flags[i].value,
                   verb->flags[i].help);
    if (verb->takes_options || verb->takes_file)
        print_flag(flag_file.letter, flag_file.name, flag_file.value, flag_file.help);
    if (!verb->takes_options)
        return;
    for (size_t i = 0; i < option_count; i++)
        if (options[i].flag != NULL)
            print_flag(options[i].letter, options[i].flag, options[i].value, options[i].help);
    print_flag(0, "exec", NULL, "WORDS are a command, whatever the server");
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
