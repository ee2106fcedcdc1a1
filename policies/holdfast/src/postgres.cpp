// The PostgreSQL journal.
