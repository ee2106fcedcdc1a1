cpp = meson.get_compiler('cpp')

# folly wants the Boost that it was made for, so `./dev bench folly` has a build of its own.
folly = dependency('libfolly', required: false)
if folly.found()
  executable('beside_folly', 'calls.cpp', 'folly.cpp', 'heap.cpp', 'hits.cpp', 'main.cpp',
    cpp_args: '-DGLOG_USE_GLOG_EXPORT',
    dependencies: [
      optimised_deps['holdfast'], google_benchmark, folly.as_system(),
      cpp.find_library('glog'), dependency('gflags'), dependency('fmt'),
    ],
    override_options: optimised,
    build_by_default: false,
  )
endif

if not has_tests  # The others use the tests' servers.
  subdir_done()
endif

sources = [
  'actors.cpp', 'batches.cpp', 'calls.cpp', 'growth.cpp', 'heap.cpp', 'hits.cpp', 'in_flight.cpp',
  'policies.cpp',
]
if 'redis' in part_deps
  sources += 'redis.cpp'
endif
if 'journal' in needs
  sources += 'journals.cpp'
endif
caf = cpp.find_library('caf_core', has_headers: 'caf/all.hpp', required: false)
if caf.found()
  sources += 'caf_actors.cpp'
endif

# With every part, since the lint compiles each header as it does main.cpp.
with_parts = [google_benchmark, caf]
foreach name, part : optimised_deps
  is_linked = name in ['holdfast', 'redis', 'sqlite', 'postgres']
  with_parts += is_linked ? part : part.partial_dependency(compile_args: true, includes: true)
endforeach
foreach name : ['redis', 'journal']
  if name in needs
    with_parts += needs[name].partial_dependency(compile_args: true)
  endif
endforeach

executable('benchmarks', sources, 'main.cpp',
  dependencies: with_parts,
  include_directories: '../test',
  override_options: optimised,
  build_by_default: false,
)

executable('beside_haproxy', 'beside_haproxy.cpp',
  dependencies: optimised_deps['holdfast'],
  include_directories: '../test',
  override_options: optimised,
  build_by_default: false,
)

# report.py times the compile commands of the last three, and of the next.
foreach name : ['replay_trace', 'compile/by_hand', 'compile/five_policies', 'compile/five_policies_blocking']
  executable(name.underscorify(), name + '.cpp',
    dependencies: optimised_deps['holdfast'],
    override_options: optimised,
    build_by_default: false,
  )
endforeach
static_library('compile_any_pipeline', 'compile/any_pipeline.cpp',
  dependencies: optimised_deps['holdfast'],
  override_options: optimised,
  build_by_default: false,
)
