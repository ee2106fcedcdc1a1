# The tests of each client are one binary and one translation unit, with a Boost.Test suite a file.
client_suites = {}
client_needs = {}

if 'http' in part_deps and not core_only
  client_suites += {'http': {
    'abort': 'http_aborts',
    'cache': 'http_caching',
    'fault': 'http_faults',
    'gateway': 'http_gateways',
    'input': 'http_input',
    'nginx': 'http_on_nginx',
    'redirect': 'http_redirects',
  }}
  client_needs += {'http': [part_deps['http'], dependency('dl')]}
  if 'settings' in part_deps
    client_needs += {'http': client_needs['http'] + [
      part_deps['settings'], declare_dependency(compile_args: '-DTESTS_HAVE_SETTINGS'),
    ]}
  endif
endif

protoc = find_program('protoc', required: get_option('grpc'))
grpc_plugin = find_program('grpc_cpp_plugin', required: get_option('grpc'))
if 'grpc' in part_deps and protoc.found() and grpc_plugin.found() and not core_only
  shop = custom_target('shop_service',
    input: 'grpc/shop.proto',
    output: ['shop.pb.h', 'shop.grpc.pb.h', 'shop.pb.cc', 'shop.grpc.pb.cc'],
    command: [
      protoc, '--proto_path=@CURRENT_SOURCE_DIR@/grpc', '--cpp_out=@OUTDIR@', '--grpc_out=@OUTDIR@',
      '--plugin=protoc-gen-grpc=' + grpc_plugin.full_path(), '@INPUT@',
    ],
  )
  client_suites += {'grpc': {'stream': 'grpc_streams', 'unary': 'grpc_calls'}}
  # The tests include the generated code, which as a system header is spared our warnings.
  client_needs += {'grpc': [part_deps['grpc'], declare_dependency(
    sources: [shop[0], shop[1]],
    compile_args: '-isystem' + meson.current_build_dir(),
  )]}
endif

foreach name, suites : client_suites
  lines = []
  foreach file, suite : suites
    lines += '#include "@0@_test.cpp"'.format(meson.current_source_dir() / name / file)
  endforeach
  binary = executable(name + '_tests',
    configure_file(input: '../support/unit.cpp.in', output: name + '_tests.cpp',
      configuration: {'lines': '\n'.join(lines)},
    ),
    include_directories: '..',
    implicit_include_directories: false,
    link_whole: test_main,
    dependencies: [compiled_dep, boost_test, client_needs[name]],
  )
  foreach file, suite : suites
    test(suite, binary, args: '--run_test=' + suite, suite: name, timeout: 600)
  endforeach
endforeach
