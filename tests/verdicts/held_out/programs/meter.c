// Computes readings, and commits each to SQLite. usage: FULL|OFF, for PRAGMA synchronous
#include <sqlite3.h>
#include <unistd.h>

#include "work.h"

static sqlite3* db;

PLANTED void take_reading(void) { SPIN_MS(0.2); }
PLANTED void run_sql(const char* sql) {
  MUST(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK);
}

int main(int argc, char** argv) {
  char pragma[64];
  MUST(argc == 2);
  unlink("readings.db");
  MUST(sqlite3_open("readings.db", &db) == SQLITE_OK);
  snprintf(pragma, sizeof pragma, "PRAGMA synchronous = %s", argv[1]);
  run_sql(pragma);
  run_sql("PRAGMA journal_mode = WAL; CREATE TABLE readings(value)");
  for (int i = 0; i < 2500; i++) {
    take_reading();
    run_sql("INSERT INTO readings VALUES (random())");
  }
  sqlite3_close(db);
}
