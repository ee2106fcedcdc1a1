cmake_minimum_required(VERSION 3.20)
project(greeter CXX)

include(FetchContent)
FetchContent_Declare(holdfast GIT_REPOSITORY ${HOLDFAST_REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(holdfast)

add_executable(greeter greeter.cpp names.cpp)
target_link_libraries(greeter PRIVATE holdfast::holdfast)

add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE holdfast::redis holdfast::sqlite holdfast::postgres
  holdfast::settings holdfast::http)

add_library(plugin SHARED plugin.cpp)
set_target_properties(plugin PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(plugin PUBLIC holdfast::holdfast)
add_executable(plugin_host plugin_host.cpp)
target_link_libraries(plugin_host PRIVATE plugin)
