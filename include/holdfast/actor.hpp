// Typed actors, their supervision and timers, streams between them, event sourcing, entities and
// read models.
#pragma once

#include <holdfast/actor/entities.hpp>
#include <holdfast/actor/flow.hpp>
#include <holdfast/actor/messaging.hpp>
#include <holdfast/actor/persistent.hpp>
#include <holdfast/actor/persistent_query.hpp>
#include <holdfast/actor/projection.hpp>
#include <holdfast/actor/timers.hpp>
