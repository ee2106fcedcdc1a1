foreach name : ['beside_libcurl', 'streams']
  executable(name, name + '.cpp',
    dependencies: optimised_deps['http'],
    include_directories: '../../test',
    override_options: optimised,
    build_by_default: false,
  )
endforeach

# `./dev bench http` installs cpr there. Its libcurl then serves both clients.
cpr_prefix = meson.project_source_root() / 'build-conda/cpr'
if import('fs').exists(cpr_prefix / 'lib/libcpr.so')
  executable('beside_cpr', 'beside_cpr.cpp',
    dependencies: optimised_deps['http'],
    include_directories: '../../test',
    cpp_args: '-idirafter' + cpr_prefix / 'include',
    link_args: [cpr_prefix / 'lib/libcpr.so', '-Wl,--allow-shlib-undefined'],
    build_rpath: cpr_prefix / 'lib',
    override_options: optimised,
    build_by_default: false,
  )
endif

# report.py times its compile command.
static_library('compile_http_get', '../compile/http_get.cpp',
  dependencies: optimised_deps['http'],
  override_options: optimised,
  build_by_default: false,
)
