/* What the tools of the sqlite server do. */
#pragma once

#include "servers/core/builtin.h"

#define SQL_DEFAULT_ROWS 500

/* Places in call->args. */
enum {
    SQL_QUERY,
    SQL_LIMIT,
    SQL_OFFSET
};
enum {
    SQL_TABLE_NAME
};

int sql_read_query(struct builtin_call *call, struct error *err);
int sql_list_tables(struct builtin_call *call, struct error *err);
int sql_describe_table(struct builtin_call *call, struct error *err);
int sql_write_query(struct builtin_call *call, struct error *err);
int sql_create_table(struct builtin_call *call, struct error *err);
