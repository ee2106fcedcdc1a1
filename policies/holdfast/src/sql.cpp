// What all SQL journals share. It is in the core, since a journal of the user's may build on it.
#include <holdfast/sql/appends.ipp>
#include <holdfast/sql/feed.ipp>
#include <holdfast/sql/journal.ipp>
#include <holdfast/sql/timers.ipp>
