/* Runs the SQL on standard input in a database in memory, and prints the rows. */
#include <stdio.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "", "|\n"[i + 1 == count]);
  return 0;
}

int main(void) {
  static char script[1 << 16];
  sqlite3 *database;
  fread(script, 1, sizeof script - 1, stdin);
  if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print_row, 0, 0)) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    return 1;
  }
  return sqlite3_close(database);
}
