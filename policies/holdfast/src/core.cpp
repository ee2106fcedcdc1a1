// Results, contexts, stop scopes and shared runs.
#include <holdfast/base/description.ipp>
#include <holdfast/base/require.ipp>
#include <holdfast/core/boxed_value.ipp>
#include <holdfast/core/context.ipp>
#include <holdfast/core/generation.ipp>
#include <holdfast/core/live.ipp>
#include <holdfast/core/retry_options.ipp>
#include <holdfast/core/run_table.ipp>
#include <holdfast/core/sleep.ipp>
#include <holdfast/core/stop_scope.ipp>
#include <holdfast/core/terms_recorder.ipp>
#include <holdfast/failure.ipp>
#include <holdfast/store.ipp>
#include <holdfast/sync/nested_wait.ipp>
#include <holdfast/sync/permit_pool.ipp>
