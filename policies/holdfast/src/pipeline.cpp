// The engine.
#include <holdfast/pipeline/background_call.ipp>
#include <holdfast/pipeline/key_gathering.ipp>
