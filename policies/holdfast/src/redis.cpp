// Redis. It uses only the public API of the core, which is why it is not in holdfast::detail.
#include <holdfast/redis/rate_limit.ipp>
#include <holdfast/redis/store.ipp>
