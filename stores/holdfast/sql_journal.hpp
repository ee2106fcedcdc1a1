// `sql_journal`, `sql_connection` and `sql_dialect`: what a journal on another database is made of.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sql/journal.hpp>
