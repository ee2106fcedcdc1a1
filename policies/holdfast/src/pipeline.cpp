// The engine.
#include <holdfast/act.ipp>
#include <holdfast/pipeline/background_call.ipp>
#include <holdfast/pipeline/bulk_call.ipp>
#include <holdfast/pipeline/call.ipp>
#include <holdfast/pipeline/keyspace.ipp>
#include <holdfast/pipeline/walk.ipp>
