#include "servers/sqlite/server.h"

#include "servers/sqlite/queries.h"

#define MAX_ROWS 10000
#define MAX_OFFSET 1e12

#define QUERY_PARAM(text)                                                                          \
    { .name = "query", .alias = "sql", .required = true, .description = (text) }

#define RECORDS "{\"type\":\"array\",\"items\":{\"type\":\"object\"}}"
#define PAGE_PROPERTIES                                                                            \
    "\"columns\":{\"type\":\"array\",\"items\":{\"type\":\"string\"}},"                            \
    "\"rows\":{\"type\":\"array\",\"items\":{\"type\":\"array\",\"items\":{}}}"
#define WRITE_SCHEMA                                                                               \
    "{\"type\":\"object\",\"properties\":{\"statements\":{\"type\":\"integer\"},"                  \
    "\"changes\":{\"type\":\"integer\"},"                                                          \
    "\"last_insert_rowid\":{\"anyOf\":[{\"type\":\"integer\"},{\"type\":\"object\"}]},"            \
    "\"truncated\":{\"type\":\"boolean\"}," PAGE_PROPERTIES "},"                                   \
    "\"required\":[\"statements\",\"changes\"]}"

static const struct builtin_tool tools[] = {
    {
        .name = "read_query",
        .title = "Query the database",
        .description =
            "Runs one SQLite statement that only reads (SELECT, WITH, EXPLAIN, PRAGMA table_info) "
            "and returns `columns` and `rows`. If there is a `next_offset`, pass it as `offset` "
            "for more. What JSON cannot hold exactly is wrapped: {\"integer\":\"digits\"} past "
            "2^53, {\"blob\":\"hex\"}, {\"real\":\"Infinity\"}, {\"text_hex\":\"hex\"} for text "
            "that is not UTF-8. Read the rest of a cell marked `truncated` with substr().",
        .params[SQL_QUERY] = QUERY_PARAM("One SQL statement."),
        .params[SQL_LIMIT] = {.name = "limit",
                              .description = "The most rows to return.",
                              .type = PARAM_INTEGER,
                              .min = 1,
                              .max = MAX_ROWS,
                              .fallback = SQL_DEFAULT_ROWS},
        .params[SQL_OFFSET] = {.name = "offset",
                               .description = "Rows to skip. Use ORDER BY for stable pages.",
                               .type = PARAM_INTEGER,
                               .max = MAX_OFFSET},
        .output_schema = "{\"type\":\"object\",\"properties\":{" PAGE_PROPERTIES
                         ",\"next_offset\":{\"type\":\"integer\"}},"
                         "\"required\":[\"columns\",\"rows\"]}",
        .read_only = true,
        .idempotent = true,
        .run = sql_read_query,
    },
    {
        .name = "write_query",
        .title = "Change the database",
        .description = "Runs SQLite statements that change the database (INSERT, UPDATE, DELETE, "
                       "ALTER, DROP and so on); they succeed or fail together. Returns the number "
                       "of rows changed, and any RETURNING rows. Transactions, temporary tables "
                       "and PRAGMA settings end with the call.",
        .params[SQL_QUERY] = QUERY_PARAM("SQL statements, separated by semicolons."),
        .output_schema = WRITE_SCHEMA,
        .destructive = true,
        .run = sql_write_query,
    },
    {
        .name = "create_table",
        .title = "Create a table",
        .description = "Creates tables in the SQLite database.",
        .params[SQL_QUERY] = QUERY_PARAM("CREATE TABLE statements, separated by semicolons."),
        .output_schema = WRITE_SCHEMA,
        .run = sql_create_table,
    },
    {
        .name = "list_tables",
        .title = "List the tables",
        .description = "Lists the tables and views of the SQLite database.",
        .output_schema = "{\"type\":\"object\",\"properties\":{\"database\":{\"type\":\"string\"},"
                         "\"tables\":" RECORDS "},\"required\":[\"database\",\"tables\"]}",
        .read_only = true,
        .idempotent = true,
        .run = sql_list_tables,
    },
    {
        .name = "describe_table",
        .title = "Describe a table",
        .description = "Returns the columns and foreign keys of a table or view, and the SQL that "
                       "made it, its indexes and its triggers.",
        .params[SQL_TABLE_NAME] = {.name = "table_name",
                                   .required = true,
                                   .description = "The name, without quotes."},
        .output_schema = "{\"type\":\"object\",\"properties\":{\"columns\":" RECORDS
                         ",\"foreign_keys\":" RECORDS ",\"schema\":" RECORDS "},"
                         "\"required\":[\"columns\",\"foreign_keys\",\"schema\"]}",
        .read_only = true,
        .idempotent = true,
        .run = sql_describe_table,
    },
};

struct builtin_server sql_server(const char *path) {
    return (struct builtin_server){
        .name = "mcp-box-sqlite", .tools = tools, .tool_count = COUNT_OF(tools), .settings = path};
}
