// The built-in policies.
#include <holdfast/adaptive_limit/limit_gate.ipp>
#include <holdfast/adaptive_limit/limit_search.ipp>
#include <holdfast/adaptive_limit/limit_tuner.ipp>
#include <holdfast/balance/replica_set.ipp>
#include <holdfast/circuit_breaker/circuit.ipp>
#include <holdfast/circuit_breaker/circuit_board.ipp>
#include <holdfast/prometheus_metrics.ipp>
#include <holdfast/rate_limit/token_line.ipp>
#include <holdfast/rate_limit/token_source.ipp>
