# The CMake package. Written from templates, so that installing needs no CMake.
cmake_dir = get_option('datadir') / 'cmake' / 'holdfast'
values = {'version': meson.project_version()}
foreach option : ['includedir', 'libdir']
  path = get_option(option)
  foreach part : cmake_dir.split('/')
    path = '..' / path  # An absolute path stays as it is.
  endforeach
  values += {'to_' + option: path}
endforeach

install_data('holdfast-targets.cmake', install_dir: cmake_dir)

foreach name : ['holdfast-config.cmake', 'holdfast-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: values,
    install_dir: cmake_dir,
  )
endforeach
