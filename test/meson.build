test_main = static_library('test_main', 'support/main.cpp', dependencies: boost_test)

# Each binary's source files, and the Boost.Test suite in each. The folders mirror the library's.
binaries = {
  'unit': {
    'base/delay_schedule': 'delay_schedules',
    'base/result': 'results',
    'core/task': 'tasks',
    'kit/reentrancy': 'reentrancy',
    'kit/shared_run': 'shared_runs',
    'pipeline/any_pipeline': 'any_pipelines',
    'pipeline/pipeline': 'pipelines',
    'policies/act': 'acts',
    'policies/cache': 'caching',
    'policies/retry': 'retries',
    'policies/timeout': 'timeouts',
    'runtime/asio': 'asio_calls',
    'runtime/process': 'processes',
    'stores/memory/adaptive': 'adaptive_stores',
    'stores/memory/bounds': 'memory_bounds',
    'stores/memory/store': 'stores',
    'testing/store_kit': 'store_kit',
  },
  'policy': {
    'pipeline/call_options': 'call_contexts',
    'pipeline/handle': 'handles',
    'policies/breaker': 'breakers',
    'policies/gauge': 'gauges',
    'policies/hedge': 'hedges',
    'policies/judgement': 'judgements',
    'policies/limit': 'limits',
    'policies/nesting': 'nesting',
    'policies/observe': 'observers',
    'policies/recovery': 'recovery',
    'policies/substitute': 'substitutes',
  },
  'cache': {
    'pipeline/bulk': 'bulk_loads',
    'policies/refresh': 'refreshes',
    'policies/stale': 'stale_values',
    'policies/terms': 'terms_of_values',
  },
  'adaptive': {
    'policies/adaptive_limit': 'adaptive_limits',
    'policies/adaptive_options': 'following_options',
    'policies/balance': 'balancing',
  },
  'batch': {
    'batch/pending': 'pending_batches',
    'batch/settle': 'batches',
    'stream/stream': 'streams',
    'stream/subscription': 'subscriptions',
  },
  'actor': {
    'actor/durable_timer': 'durable_timers',
    'actor/entity': 'entity_families',
    'actor/flow': 'actor_streams',
    'actor/messaging': 'actor_messages',
    'actor/persistence': 'persistence',
    'actor/read_model': 'read_models',
    'actor/supervision': 'supervision',
    'actor/system': 'actor_systems',
    'actor/timer': 'actor_timers',
    'runtime/foreign_context': 'foreign_contexts',
  },
  'threads': {
    'kit/policy_parts': 'policy_parts',
    'kit/sharing': 'sharing',
    'pipeline/soak': 'soak',
    'pipeline/update': 'updates',
    'policies/guard': 'guards',
    'runtime/awaiting': 'awaited_calls',
    'runtime/deadline': 'deadlines',
    'runtime/pool': 'pools',
    'sync/scope': 'task_scopes',
    'sync/waiting': 'waiting',
  },
}
sources = {'exits_with_work_left': 'support/exits_with_work_left.cpp'}
needs = {}
programs = {}

if 'redis' in part_deps
  binaries += {'redis': {
    'stores/redis/address': 'redis_addresses',
    'stores/redis/backlog': 'redis_backlogs',
    'stores/redis/caching': 'redis_caching',
    'stores/redis/cluster': 'redis_clusters',
    'stores/redis/failover': 'redis_failovers',
    'stores/redis/fleet': 'redis_fleets',
    'stores/redis/outage': 'redis_outages',
    'stores/redis/policy': 'redis_policies',
    'stores/redis/storm': 'redis_storms',
    'stores/redis/tls': 'redis_tls',
    'stores/redis/value': 'redis_values',
  }}
  sources += {'redis_node': 'support/redis_node.cpp'}
  needs += {'redis': declare_dependency(
    dependencies: part_deps['redis'],
    compile_args: '-DREDIS_NODE="@0@"'.format(meson.current_build_dir() / 'redis_node'),
  )}
endif

if 'settings' in part_deps
  binaries += {'threads': binaries['threads'] + {'settings/settings': 'settings_files'}}
  needs += {'threads': part_deps['settings']}
endif

if 'opentelemetry' in part_deps
  sdk = [
    dependency('opentelemetry_trace', required: get_option('opentelemetry')),
    dependency('opentelemetry_exporter_in_memory', required: get_option('opentelemetry')),
  ]
  if sdk[0].found() and sdk[1].found()
    binaries += {'tracing': {'policies/tracing': 'traces'}}
    needs += {'tracing': declare_dependency(dependencies: [part_deps['opentelemetry'], sdk])}
  endif
endif

if 'ledger' in examples
  binaries += {'journal': {
    'stores/sql/database': 'journal_databases',
    'stores/sql/deployment': 'journal_deployments',
    'stores/sql/feed': 'journal_feeds',
    'stores/sql/ledger': 'ledgers',
    'stores/sql/migration': 'journal_migrations',
    'stores/sql/orders': 'order_processes',
    'testing/journal_contract': 'journal_contract',
  }}
  programs += {'journal': [examples['ledger'], examples['orders']]}
  postgres_bin = run_command('pg_config', '--bindir', check: true).stdout().strip()
  needs += {'journal': declare_dependency(
    dependencies: [part_deps['sqlite'], part_deps['postgres']],
    compile_args: [
      '-DLEDGER="@0@"'.format(examples['ledger'].full_path()),
      '-DORDERS="@0@"'.format(examples['orders'].full_path()),
      '-DPOSTGRES_BIN="@0@"'.format(postgres_bin),
      '-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'stores/sql'),
    ],
  )}
endif

foreach name, suites : binaries
  lines = []
  foreach file, suite : suites
    lines += '#include "@0@_test.cpp"'.format(meson.current_source_dir() / file)
  endforeach
  sources += {name: configure_file(input: 'support/unit.cpp.in', output: name + '_tests.cpp',
    configuration: {'lines': '\n'.join(lines)},
  )}
endforeach

all_needs = [compiled_dep, boost_test]
foreach name, needed : needs
  all_needs += needed
endforeach

# One target compiles them all, since a precompiled header belongs to one.
all_sources = []
foreach name, source : sources
  all_sources += source
endforeach
objects = static_library('test_objects', all_sources,
  cpp_pch: 'support/pch/precompiled.hpp',
  dependencies: all_needs,
  pic: false,
  build_by_default: false,
)

if 'redis' in part_deps
  programs += {'redis': executable('redis_node',
    objects: objects.extract_objects(sources['redis_node']),
    dependencies: [compiled_dep, boost_test, needs['redis']],
  )}
endif

# qemu-user 7.2 aborts when the child of a threaded process starts a thread.
left_out = meson.is_cross_build() ? ['--run_test=!processes/a_forked_child_*'] : []

foreach name, suites : binaries
  binary = executable(name + '_tests',
    objects: objects.extract_objects(sources[name]),
    link_whole: test_main,
    dependencies: [compiled_dep, boost_test, needs.get(name, [])],
  )
  foreach file, suite : suites
    test(suite, binary, args: ['--run_test=' + suite, suite == 'processes' ? left_out : []],
      suite: name, timeout: 600, depends: programs.get(name, []),
    )
  endforeach
endforeach

test('exits_with_work_left',
  executable('exits_with_work_left',
    objects: objects.extract_objects(sources['exits_with_work_left']),
    dependencies: [compiled_dep, boost_test],
  ),
  suite: 'unit',
)

script_env = {'PYTHONDONTWRITEBYTECODE': '1'}
foreach name, example : examples
  test(name, python,
    args: [files('scripts/examples.py'), example],
    env: script_env, suite: 'examples', timeout: 300,
  )
endforeach

compiler = meson.get_compiler('cpp').cmd_array()
if not core_only
  test('compile_errors', python,
    args: [files('scripts/compile_errors.py'), meson.project_build_root()],
    env: script_env, suite: 'build', timeout: 900, priority: 1,
  )
  foreach name, group : {'consumers': 'Meson', 'cmake_consumers': 'CMake'}
    test(name, python,
      args: [files('scripts/consumers.py'), compiler, '--', group],
      env: script_env, suite: 'build', timeout: 900, priority: 1,
    )
  endforeach
  test('docs', python, args: files('scripts/docs.py'), env: script_env, suite: 'build')
endif

subdir('simulation')
if 'redis' in part_deps and 'sqlite' in part_deps and 'settings' in part_deps
  subdir('fuzz')
endif
