// The PostgreSQL journal.
#include <holdfast/sql/postgres_journal.ipp>
