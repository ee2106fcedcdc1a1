# The CMake package. Written from templates, so that installing needs no CMake.
cmake_dir = get_option('datadir') / 'cmake' / 'holdfast'
to_include_dir = get_option('includedir')
if not import('fs').is_absolute(to_include_dir)
  foreach part : cmake_dir.split('/')
    to_include_dir = '..' / to_include_dir
  endforeach
endif

install_data('holdfast-targets.cmake', 'compiled.cpp', install_dir: cmake_dir)

foreach name : ['holdfast-config.cmake', 'holdfast-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {'to_include_dir': to_include_dir, 'version': meson.project_version()},
    install_dir: cmake_dir,
  )
endforeach
