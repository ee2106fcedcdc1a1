// One answer, from any thread to a waiting task.
#pragma once

#include <holdfast/sync/reply.hpp>
