cmake_minimum_required(VERSION 3.20)
project(gateway CXX)

# A project of your own would use FetchContent or find_package here.
add_subdirectory(../../.. holdfast)

add_executable(gateway main.cpp)
target_link_libraries(gateway PRIVATE holdfast::http holdfast::settings)

find_package(Boost REQUIRED COMPONENTS unit_test_framework)
add_executable(gateway_test gateway_test.cpp)
target_link_libraries(gateway_test PRIVATE holdfast::http holdfast::settings
  Boost::unit_test_framework)
enable_testing()
add_test(NAME gateway COMMAND gateway_test)
