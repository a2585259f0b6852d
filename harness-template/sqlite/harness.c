/* Fuzzes SQLite on an in-memory database, one statement a message. Nothing is finalised at the end
 * of a run, closed or reset. */
#include <closurex.h>
#include <sqlite3.h>

enum { MOST_STEPS = 100000, STEPS_PER_CALL = 1000, LONGEST_VALUE = 50000, HEAP_LIMIT = 64 << 20 };

static int steps;

/* Counts steps, not seconds, so that an endless query stops at the same place in each run. */
static int is_too_long(void *unused) {
  (void)unused;
  steps += STEPS_PER_CALL;
  return steps > MOST_STEPS;
}

/* Keeps statements away from the file system. VACUUM INTO goes through ATTACH as well. */
static int authorize(void *unused, int action, const char *name, const char *value,
                     const char *database, const char *trigger) {
  (void)unused, (void)value, (void)database, (void)trigger;
  if (action == SQLITE_ATTACH) return name && !*name ? SQLITE_OK : SQLITE_DENY;
  if (action != SQLITE_PRAGMA) return SQLITE_OK;
  return sqlite3_strlike("%store%", name, 0) && sqlite3_stricmp(name, "threads") ? SQLITE_OK
                                                                                 : SQLITE_DENY;
}

static sqlite3 *open_database(void) {
  sqlite3 *database;
  int first_random;
  if (sqlite3_open(":memory:", &database) != SQLITE_OK) abort();
  if (sqlite3_exec(database, "PRAGMA temp_store=MEMORY", NULL, NULL, NULL) != SQLITE_OK) abort();
  sqlite3_randomness(sizeof first_random, &first_random); /* seeds the generator once */
  sqlite3_hard_heap_limit64(HEAP_LIMIT);
  sqlite3_limit(database, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
  sqlite3_limit(database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 250);
  sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  sqlite3_progress_handler(database, STEPS_PER_CALL, is_too_long, NULL);
  sqlite3_set_authorizer(database, authorize, NULL);
  return database;
}

static void execute(sqlite3 *database, const uint8_t *text, size_t size) {
  sqlite3_stmt *statement;
  steps = 0;
  if (sqlite3_prepare_v2(database, (const char *)text, (int)size, &statement, NULL) != SQLITE_OK) {
    puts(sqlite3_errmsg(database));
    return;
  }
  while (sqlite3_step(statement) == SQLITE_ROW) {
    const unsigned char *first_column = sqlite3_column_text(statement, 0);
    puts(first_column ? (const char *)first_column : "NULL");
  }
  if (sqlite3_finalize(statement) != SQLITE_OK) puts(sqlite3_errmsg(database));
}

int main(void) {
  sqlite3 *database = open_database();
  const uint8_t *data;
  size_t size;
  closurex_snapshot();
  while (closurex_next_message(&data, &size)) execute(database, data, size);
  closurex_end_run(0);
}
