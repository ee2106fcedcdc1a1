// The twin of http_get.cpp with cpr, which has no policies.
#include <cpr/cpr.h>

std::string fetch(const std::string& url) {
  const cpr::Response got = cpr::Get(cpr::Url{url});
  return got.error ? got.error.message : got.text;
}
