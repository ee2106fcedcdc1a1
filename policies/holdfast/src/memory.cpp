// The memory stores.
#include <holdfast/memory/memory_store.ipp>
#include <holdfast/memory/sweeping.ipp>
