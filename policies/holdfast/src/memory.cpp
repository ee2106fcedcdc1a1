// The memory stores.
#include <holdfast/memory/adaptive_order.ipp>
#include <holdfast/memory/ghost_table.ipp>
#include <holdfast/memory/lru_order.ipp>
#include <holdfast/memory/memory_store.ipp>
#include <holdfast/memory/shard.ipp>
#include <holdfast/memory/sweeping.ipp>
