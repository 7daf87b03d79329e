/* Each shell's script only asks `mcp-box __complete`, so it never falls behind the tables. */
#include "cli/verb.h"

#include <stdio.h>

#include "audit/log_folder.h"
#include "base/text.h"
#include "clients/client.h"

/* In place of candidates: the shell is to complete a path. */
#define ANSWER_PATHS ":paths"

static const struct {
    const char *name;
    const char *script;
} shells[] = {
    {"bash", "_mcp_box() {\n"
             "    local line\n"
             "    COMPREPLY=()\n"
             "    while IFS= read -r line; do\n"
             "        if [[ $line == " ANSWER_PATHS " ]]; then\n"
             "            compopt -o default 2>/dev/null\n"
             "        else\n"
             "            COMPREPLY+=(\"${line%%$'\\t'*}\")\n"
             "        fi\n"
             "    done < <(\"${COMP_WORDS[0]}\" __complete -- \"${COMP_WORDS[@]:1:COMP_CWORD}\" "
             "2>/dev/null)\n"
             "}\n"
             "complete -F _mcp_box mcp-box\n"},
    {"zsh", "#compdef mcp-box\n"
            "_mcp_box() {\n"
            "    local -a lines\n"
            "    lines=(${(f)\"$(${(Q)words[1]} __complete -- \"${(@Q)words[2,CURRENT]}\" "
            "2>/dev/null)\"})\n"
            "    if [[ $lines[1] == " ANSWER_PATHS " ]]; then\n"
            "        compset -P '--[a-z-]#='\n"
            "        _files\n"
            "    else\n"
            "        lines=(\"${(@)lines//$'\\t'/:}\")\n"
            "        _describe mcp-box lines\n"
            "    fi\n"
            "}\n"
            "if [[ $funcstack[1] == _mcp-box ]]; then _mcp_box \"$@\"; else compdef _mcp_box "
            "mcp-box; fi\n"},
    {"fish",
     "function __mcp_box_complete\n"
     "    set -l words (commandline -opc)\n"
     "    set -l current (commandline -ct)\n"
     "    set -l lines (command $words[1] __complete -- $words[2..] \"$current\" 2>/dev/null)\n"
     "    if test \"$lines[1]\" = " ANSWER_PATHS "\n"
     "        __fish_complete_path \"$current\"\n"
     "    else\n"
     "        string join \\n -- $lines\n"
     "    end\n"
     "end\n"
     "complete -c mcp-box -f -a '(__mcp_box_complete)'\n"},
};

static int run(const struct invocation *call, struct error *err) {
    (void)err;
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (strcmp(shells[i].name, call->operands.items[0]) == 0) {
            fputs(shells[i].script, stdout);
            return 0;
        }
    }
    return invocation_misuse(call->verb, "unknown shell '%s'; use bash, zsh or fish",
                             call->operands.items[0]);
}

const struct verb verb_completion = {
    .name = "completion",
    .operands = "SHELL",
    .summary = "Print the completion script for bash, zsh or fish",
    .details = "`make install` puts these in place. Otherwise add to the shell's start-up file:\n"
               "  bash, zsh: eval \"$(mcp-box completion SHELL)\"\n"
               "  fish:      mcp-box completion fish | source",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};

/* The word under the cursor, which is `lead` and then `typed`. */
struct word {
    struct span lead;
    const char *typed;
};

static void offer(const struct word *word, const char *candidate, const char *help) {
    AUTO_BUF struct buf line = {0};
    if (!span_starts(span_of(candidate), word->typed))
        return;
    text_put_safe_line(&line, word->lead);
    text_put_safe_line(&line, span_of(candidate));
    buf_add_str(&line, help != NULL ? "\t" : "");
    text_put_safe_line(&line, span_of(help));
    puts(buf_str(&line));
}

static void offer_entries(const struct word *word, enum entry_kind kind) {
    AUTO_SPECSET struct specset specset = {0};
    if (specset_load(&specset, NULL) < 0)
        return;
    for (const struct entry *entry = specset.items; entry < specset.items + specset.len; entry++) {
        const struct setting *description = layer_find(&entry->layer, "description");
        if (entry->kind == kind && specset_require(&specset, kind, entry->name, NULL) == entry)
            offer(word, entry->name, description != NULL ? description->text : NULL);
    }
}

static void offer_ids(const struct word *word) {
    AUTO_STRV struct strv ids = {0};
    if (log_folder_list(&ids, NULL) < 0)
        return;
    for (size_t i = 0; i < ids.len; i++)
        offer(word, ids.items[i], NULL);
}

/* `kind` is how help names the value. */
static void offer_values(const struct word *word, struct span kind) {
    static const char *const sources[] = {"nix", "registry", "docker"};
    for (size_t i = 0; span_is(kind, "VERB") && verbs[i] != NULL; i++)
        if (verbs[i]->summary != NULL)
            offer(word, verbs[i]->name, verbs[i]->summary);
    for (size_t i = 0; span_is(kind, "CLIENT") && i < client_count; i++)
        offer(word, clients[i].name, clients[i].title);
    for (size_t i = 0; span_is(kind, "SCOPE") && i < SCOPE_KINDS; i++)
        offer(word, scope_names[i], NULL);
    for (size_t i = 0; span_is(kind, "SHELL") && i < COUNT_OF(shells); i++)
        offer(word, shells[i].name, NULL);
    for (size_t i = 0; span_is(kind, "SOURCE") && i < COUNT_OF(sources); i++)
        offer(word, sources[i], NULL);
    for (enum network mode = NETWORK_NONE; span_is(kind, "MODE") && mode <= NETWORK_BRIDGE; mode++)
        offer(word, network_name(mode), NULL);
    if (span_is(kind, "SERVER") || span_is(kind, "POLICY"))
        offer_entries(word, span_is(kind, "SERVER") ? ENTRY_SERVER : ENTRY_POLICY);
    if (span_is(kind, "ID"))
        offer_ids(word);
    if (span_is(kind, "DIR") || span_is(kind, "FILE") || span_is(kind, "PATH") ||
        span_is(kind, "SRC"))
        puts(ANSWER_PATHS);
}

static struct span first_capitals(const char *text) {
    static const char capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    text += strcspn(text, capitals);
    return (struct span){text, strspn(text, capitals)};
}

/* What the flag's value is called; SPAN_NONE unless `typed` is a flag that takes one. */
static struct span value_kind(const struct verb *verb, struct span typed) {
    struct flag flag;
    for (size_t i = 0; verb_flag_at(verb, i, &flag); i++) {
        bool is_long = span_starts(typed, "--") && span_is(span_skip(typed, 2), flag.name);
        bool is_short = typed.len == 2 && typed.ptr[0] == '-' && typed.ptr[1] == flag.letter;
        if ((is_long || is_short) && flag.value != NULL)
            return strcmp(flag.name, "policy") == 0 ? span_of("POLICY")
                                                    : first_capitals(flag.value);
    }
    return SPAN_NONE;
}

/* Reads help's spelling of the operands: "A B", "A | B" and "A...". */
static void offer_operand(const struct word *word, const struct verb *verb, size_t index) {
    size_t position = 0;
    for (const char *rest = verb->operands; rest != NULL && index < verb->max_operands;) {
        struct span kind = first_capitals(rest);
        if (kind.len == 0)
            return;
        rest = span_end(kind);
        if (position == index || (position < index && rest[0] == '.'))
            offer_values(word, kind);
        position += !span_starts(span_of(rest + strspn(rest, ".")), " |");
    }
}

static void offer_flags(const struct word *word, const struct verb *verb) {
    struct flag flag;
    for (size_t i = 0; verb_flag_at(verb, i, &flag); i++) {
        AUTO_FREE char *name = text_format("--%s", flag.name);
        if (name != NULL)
            offer(word, name, flag.help);
    }
}

/* The operands are the words of a command line, up to the one under the cursor. */
static int run_complete(const struct invocation *call, struct error *err) {
    char *const *words = call->operands.items;
    size_t last = call->operands.len - 1;
    /* bash makes a word of the = in --flag=value. */
    struct word word = {.typed = strcmp(words[last], "=") == 0 ? "" : words[last]};
    if (last == 0)
        offer_values(&word, span_of("VERB"));
    const struct verb *verb = last > 0 ? verb_find(words[0], err) : NULL;
    if (verb == NULL)
        return 0;
    struct span awaited = SPAN_NONE;
    size_t operand_count = 0;
    for (size_t i = 1; i < last; i++) {
        if (strcmp(words[i], "--") == 0)
            return puts(ANSWER_PATHS) < 0;
        if (strcmp(words[i], "=") == 0)
            continue;
        operand_count += awaited.ptr == NULL && words[i][0] != '-';
        awaited = awaited.ptr == NULL ? value_kind(verb, span_of(words[i])) : SPAN_NONE;
    }
    const char *equals = word.typed[0] == '-' ? strchr(word.typed, '=') : NULL;
    if (awaited.ptr != NULL)
        offer_values(&word, awaited);
    else if (equals != NULL)
        offer_values(&(struct word){span_between(word.typed, equals + 1), equals + 1},
                     value_kind(verb, span_between(word.typed, equals)));
    else if (word.typed[0] == '-')
        offer_flags(&word, verb);
    else
        offer_operand(&word, verb, operand_count);
    return 0;
}

const struct verb verb_complete = {
    .name = "__complete", .min_operands = 1, .max_operands = SIZE_MAX, .run = run_complete};
