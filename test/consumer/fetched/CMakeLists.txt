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
