// A journal in PostgreSQL, for processes on several machines.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sql/postgres_journal.hpp>
