// any_pipeline<T>: a handle on any pipeline, so that its policies are compiled in one file.
#pragma once

#include <holdfast/pipeline/any_pipeline.hpp>

// With the compiled core this parses no Asio. A file that uses Asio includes pipeline.hpp as well.
#ifndef HOLDFAST_COMPILED
#include <holdfast/pipeline/pipeline.hpp>
#endif
