# Defines the holdfast:: targets, in the source tree and in an installed package alike. It needs
# Boost, Threads, holdfast_includes, and holdfast_add_library(NAME FILE LINKS...), which builds or
# imports holdfast_NAME. An optional part is there if what it needs is found.

# Its library, and an interface for the flags that both the library and its users need.
function(holdfast_add_part name)
  add_library(holdfast_${name}_needs INTERFACE)
  target_link_libraries(holdfast_${name}_needs INTERFACE ${ARGN})
  string(REPLACE "-holdfast" "" file "holdfast-${name}")
  holdfast_add_library(${name} ${file} holdfast_${name}_needs)
  if(TARGET holdfast_${name})
    add_library(holdfast::${name} ALIAS holdfast_${name})
  endif()
endfunction()

holdfast_add_part(holdfast Boost::headers Threads::Threads)
target_include_directories(holdfast_holdfast_needs SYSTEM INTERFACE ${holdfast_includes})
target_compile_features(holdfast_holdfast_needs INTERFACE cxx_std_20)

find_package(boost_json ${Boost_VERSION_STRING} EXACT CONFIG QUIET)
find_package(boost_url ${Boost_VERSION_STRING} EXACT CONFIG QUIET)
find_package(tomlplusplus 3.3 CONFIG QUIET)
if(TARGET tomlplusplus::tomlplusplus)
  holdfast_add_part(settings holdfast::holdfast tomlplusplus::tomlplusplus)
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  return()
endif()

pkg_check_modules(holdfast_hiredis QUIET IMPORTED_TARGET GLOBAL hiredis>=0.14)
if(holdfast_hiredis_FOUND AND TARGET Boost::json AND TARGET Boost::url)
  holdfast_add_part(redis holdfast::holdfast PkgConfig::holdfast_hiredis Boost::json Boost::url)
  pkg_check_modules(holdfast_tls QUIET IMPORTED_TARGET GLOBAL openssl)
  if(holdfast_tls_FOUND)
    target_link_libraries(holdfast_redis_needs INTERFACE PkgConfig::holdfast_tls)
    target_compile_definitions(holdfast_redis_needs INTERFACE HOLDFAST_REDIS_TLS)
  endif()
endif()

pkg_check_modules(holdfast_sqlite3 QUIET IMPORTED_TARGET GLOBAL sqlite3>=3.24)
if(holdfast_sqlite3_FOUND)
  holdfast_add_part(sqlite holdfast::holdfast PkgConfig::holdfast_sqlite3)
endif()

pkg_check_modules(holdfast_libpq QUIET IMPORTED_TARGET GLOBAL libpq>=10)
if(holdfast_libpq_FOUND)
  holdfast_add_part(postgres holdfast::holdfast PkgConfig::holdfast_libpq)
endif()

pkg_check_modules(holdfast_otel QUIET IMPORTED_TARGET GLOBAL opentelemetry_api>=1.13)
if(holdfast_otel_FOUND)
  add_library(holdfast_opentelemetry INTERFACE)  # It is one header.
  target_link_libraries(holdfast_opentelemetry INTERFACE holdfast::holdfast PkgConfig::holdfast_otel)
  add_library(holdfast::opentelemetry ALIAS holdfast_opentelemetry)
endif()

pkg_check_modules(holdfast_curl QUIET IMPORTED_TARGET GLOBAL libcurl>=7.87 zlib)
if(holdfast_curl_FOUND)
  holdfast_add_part(http holdfast::holdfast PkgConfig::holdfast_curl ${CMAKE_DL_LIBS})
  if(TARGET Boost::json)  # Only http_json.hpp needs it.
    target_link_libraries(holdfast_http_needs INTERFACE Boost::json)
  endif()
endif()

# pkg-config takes seconds for each question about gRPC, and pkg_check_modules would ask a dozen.
if(NOT holdfast_grpc_flags)
  execute_process(COMMAND "${PKG_CONFIG_EXECUTABLE}" --cflags --libs "grpc++ >= 1.51" protobuf
    OUTPUT_VARIABLE holdfast_grpc_flags OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(holdfast_grpc_flags "${holdfast_grpc_flags}" CACHE INTERNAL "")
endif()
if(holdfast_grpc_flags)
  separate_arguments(holdfast_grpc_libraries UNIX_COMMAND "${holdfast_grpc_flags}")
  set(holdfast_grpc_options ${holdfast_grpc_libraries})
  list(FILTER holdfast_grpc_options INCLUDE REGEX "^-[DI]")
  list(FILTER holdfast_grpc_libraries EXCLUDE REGEX "^-[DI]")
  holdfast_add_part(grpc holdfast::holdfast ${holdfast_grpc_libraries})
  target_compile_options(holdfast_grpc_needs INTERFACE ${holdfast_grpc_options})
endif()
