# For projects that use CMake: FetchContent, add_subdirectory, or install and find_package.
# Meson builds the tests.
cmake_minimum_required(VERSION 3.20)
project(holdfast VERSION 0.1.0 LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(HOLDFAST_INSTALL "Install the headers, the compiled core and the CMake package" ${is_top_level})

set(holdfast_includes include policies stores)
list(TRANSFORM holdfast_includes PREPEND "${PROJECT_SOURCE_DIR}/")
set(holdfast_compiled_source "${PROJECT_SOURCE_DIR}/.packaging/compiled.cpp")
find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)
include(.packaging/holdfast-targets.cmake)

if(HOLDFAST_INSTALL)
  include(GNUInstallDirs)
  foreach(root IN LISTS holdfast_includes)
    install(DIRECTORY "${root}/holdfast" TYPE INCLUDE)
  endforeach()

  # The same package that Meson installs.
  set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/holdfast")
  set(version ${PROJECT_VERSION})
  file(RELATIVE_PATH to_include_dir
    "${CMAKE_INSTALL_FULL_DATADIR}/cmake/holdfast" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  foreach(name holdfast-config.cmake holdfast-config-version.cmake)
    configure_file(.packaging/${name}.in package/${name} @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/package/${name}" DESTINATION "${package_dir}")
  endforeach()
  install(FILES .packaging/holdfast-targets.cmake .packaging/compiled.cpp DESTINATION "${package_dir}")
endif()
