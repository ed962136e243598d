// Runs each line of standard input as SQL on the database that the argument names.
//
// Rows are printed with `|` between their columns, then `ok` or `error: MESSAGE`. A commit ends by removing the
// journal, and SQLite waits for that to be durable only after `PRAGMA synchronous = EXTRA`.

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *unused, int count, char **values, char **names) {
    for (int column = 0; column < count; column++)
        printf("%s%s", column ? "|" : "", values[column] ? values[column] : "");
    putchar('\n');
    return 0;
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: sqlite.wasm DB\n", stderr);
        return 2;
    }
    // WASI has no locks. SQLite's stand-in is a folder beside the database, which would outlive a crash.
    sqlite3 *database;
    if (sqlite3_open_v2(arguments[1], &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "unix-none")) {
        printf("error: %s\n", sqlite3_errmsg(database));
        return 1;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) >= 0) {
        if (sqlite3_exec(database, line, print_row, NULL, NULL))
            printf("error: %s\n", sqlite3_errmsg(database));
        else
            puts("ok");
        fflush(stdout);
    }
    free(line);
    return sqlite3_close(database) != SQLITE_OK;
}
