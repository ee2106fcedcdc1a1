// Where persistent actors keep their events.
#pragma once

#include <holdfast/kit/journal_feed.hpp>
#include <holdfast/kit/journal_timers.hpp>
#include <holdfast/runtime/hosts.hpp>
