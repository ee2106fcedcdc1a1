// Actors.
#include <holdfast/actor/backlog.ipp>
#include <holdfast/actor/lifecycle.ipp>
#include <holdfast/actor/roster.ipp>
#include <holdfast/actor/supervision.ipp>
#include <holdfast/actor/system.ipp>
#include <holdfast/actor/timers.ipp>
#include <holdfast/actor/turns.ipp>
