#pragma once

#include <holdfast/any_pipeline.hpp>

const holdfast::any_pipeline<std::string>& names();
