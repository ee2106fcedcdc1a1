// The SQLite journal.
#include <holdfast/sql/sqlite_journal.ipp>
