// A journal in one SQLite file, which processes on one machine may share.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sql/sqlite_journal.hpp>
