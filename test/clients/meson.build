# The tests of gRPC have a binary of their own, for its generated code. test/meson.build has HTTP's.
protoc = find_program('protoc', required: get_option('grpc'))
grpc_plugin = find_program('grpc_cpp_plugin', required: get_option('grpc'))
if 'grpc' not in part_deps or not protoc.found() or not grpc_plugin.found() or core_only
  subdir_done()
endif

shop = custom_target('shop_service',
  input: 'grpc/shop.proto',
  output: ['shop.pb.h', 'shop.grpc.pb.h', 'shop.pb.cc', 'shop.grpc.pb.cc'],
  command: [
    protoc, '--proto_path=@CURRENT_SOURCE_DIR@/grpc', '--cpp_out=@OUTDIR@', '--grpc_out=@OUTDIR@',
    '--plugin=protoc-gen-grpc=' + grpc_plugin.full_path(), '@INPUT@',
  ],
)

suites = {'stream': 'grpc_streams', 'unary': 'grpc_calls'}
lines = []
foreach file, suite : suites
  lines += '#include "@0@_test.cpp"'.format(meson.current_source_dir() / 'grpc' / file)
endforeach

binary = executable('grpc_tests', shop[0], shop[1],
  configure_file(input: '../support/unit.cpp.in', output: 'grpc_unit.cpp',
    configuration: {'lines': '\n'.join(lines)},
  ),
  # The tests include the generated code, which as a system header is spared our warnings.
  cpp_args: '-isystem' + meson.current_build_dir(),
  # Otherwise Abseil's headers call functions that a release build of it does not have.
  override_options: ['b_ndebug=true'],
  include_directories: '..',
  implicit_include_directories: false,
  link_whole: test_main,
  dependencies: [holdfast_dep, boost_test, part_deps['grpc']],
)
foreach file, suite : suites
  test(suite, binary, args: '--run_test=' + suite, suite: 'grpc', timeout: 600)
endforeach
