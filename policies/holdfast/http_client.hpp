// An HTTP client on libcurl, behind any policies. Needs holdfast-http. See docs/http.md.
#pragma once

#include <holdfast/holdfast.hpp>
#include <holdfast/http/client.hpp>
