#include "checkpoint/database_likeness.h"

#include "base/text.h"

#define PAGE_MIN_BYTES 512

/* What the start of a stored file shows. All is false for any other item. */
struct signs {
    bool is_unreadable;
    bool has_main_header;
    bool has_journal_header;
    bool is_whole_pages;
    bool starts_blank; /* it is empty, or starts with a zero */
};

static struct signs signs_of(const struct store *store, const struct item *item) {
    struct object_head head;
    if (item->kind != ITEM_FILE)
        return (struct signs){0};
    if (!store_peek(store, &item->id, &head))
        return (struct signs){.is_unreadable = true};
    struct span start = {head.start, sizeof head.start};
    return (struct signs){.has_main_header = database_is_main_file(start),
                          .has_journal_header = database_is_journal(start),
                          .is_whole_pages = head.size > 0 && head.size % PAGE_MIN_BYTES == 0,
                          .starts_blank = head.size == 0 || head.start[0] == '\0'};
}

bool database_part_holds_nothing(const struct item *part) {
    static const struct object_id empty = {{0xe6, 0x9d, 0xe2, 0x9b, 0xb2, 0xd1, 0xd6,
                                            0x43, 0x4b, 0x8b, 0x29, 0xae, 0x77, 0x5a,
                                            0xd8, 0xc2, 0xe4, 0x8c, 0x53, 0x91}};
    return part->kind == ITEM_ABSENT ||
           (part->kind == ITEM_FILE && object_id_compare(&part->id, &empty) == 0);
}

/* SQLite makes the file when it opens it, and writes nothing until the first commit. */
bool database_is_unwritten(const char *path, const struct item *main_file) {
    return main_file->kind == ITEM_FILE && database_part_holds_nothing(main_file) &&
           (text_ends(path, ".db") || text_ends(path, ".sqlite") || text_ends(path, ".sqlite3"));
}

enum likeness database_likeness(const struct store *store, const char *path,
                                const struct item parts[DATABASE_PARTS]) {
    if (parts[PART_WAL].kind != ITEM_ABSENT || parts[PART_SHM].kind != ITEM_ABSENT)
        return LIKENESS_SURE;
    const struct item *main_file = &parts[PART_MAIN];
    struct signs file = signs_of(store, main_file);
    struct signs journal = signs_of(store, &parts[PART_JOURNAL]);
    /* People name files "travel-journal", so that name alone is not enough. */
    bool has_journal = parts[PART_JOURNAL].kind != ITEM_ABSENT;
    if (file.has_main_header || journal.has_journal_header)
        return LIKENESS_SURE;
    /* The store lacks the main file, and a journal that is not in use is blank. */
    if (item_is_left_out(main_file) && (journal.starts_blank || journal.is_unreadable))
        return LIKENESS_SURE;
    /* During its first transaction a database has pages, but not yet the one with the header. */
    if (has_journal && file.is_whole_pages && file.starts_blank)
        return LIKENESS_SURE;
    if (database_is_unwritten(path, main_file))
        return LIKENESS_UNWRITTEN;
    /* An encrypted database is known only by its size. */
    if (has_journal || file.is_whole_pages || file.is_unreadable ||
        item_is_irreplaceable(main_file))
        return LIKENESS_POSSIBLE;
    return LIKENESS_NONE;
}
