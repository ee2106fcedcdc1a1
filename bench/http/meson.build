executable('beside_libcurl', 'beside_libcurl.cpp',
  dependencies: optimised_deps['http'],
  include_directories: '../../test',
  override_options: optimised,
  build_by_default: false,
)

# report.py times its compile command.
static_library('compile_http_get', '../compile/http_get.cpp',
  dependencies: optimised_deps['http'],
  override_options: optimised,
  build_by_default: false,
)
