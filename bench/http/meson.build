executable('beside_libcurl', 'beside_libcurl.cpp',
  dependencies: optimised_deps['http'],
  include_directories: '../../test',
  override_options: optimised,
  build_by_default: false,
)
