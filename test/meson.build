test_main = static_library('test_main', 'support/main.cpp', dependencies: boost_test)

# Each binary's source files, and the Boost.Test suite in each.
binaries = {
  'unit': {
    'act': 'acts',
    'asio': 'asio_calls',
    'cache': 'caching',
    'delay_schedule': 'delay_schedules',
    'pipeline': 'pipelines',
    'process': 'processes',
    'reentrancy': 'reentrancy',
    'result': 'results',
    'retry': 'retries',
    'shared_run': 'shared_runs',
    'store': 'stores',
    'task': 'tasks',
    'timeout': 'timeouts',
  },
  'policy': {
    'breaker': 'breakers',
    'handle': 'handles',
    'hedge': 'hedges',
    'judgement': 'judgements',
    'limit': 'limits',
    'nesting': 'nesting',
    'observe': 'observers',
    'recovery': 'recovery',
    'stale': 'stale_values',
    'substitute': 'substitutes',
  },
  'kit': {
    'policy_parts': 'policy_parts',
    'scope': 'task_scopes',
    'waiting': 'waiting',
  },
  'batch': {
    'pending': 'pending_batches',
    'settle': 'batches',
    'stream': 'streams',
    'subscription': 'subscriptions',
  },
  'actor': {
    'flow': 'actor_streams',
    'messaging': 'actor_messages',
    'persistence': 'persistence',
    'supervision': 'supervision',
    'system': 'actor_systems',
  },
  'threads': {
    'deadline': 'deadlines',
    'guard': 'guards',
    'pool': 'pools',
    'sharing': 'sharing',
    'soak': 'soak',
  },
}
needs = {}
programs = {}

if 'redis' in part_deps
  binaries += {'redis': {
    'address': 'redis_addresses',
    'fleet': 'redis_fleets',
    'outage': 'redis_outages',
    'policy': 'redis_policies',
    'value': 'redis_values',
  }}
  redis_node = executable('redis_node', 'support/redis_node.cpp', dependencies: part_deps['redis'])
  programs += {'redis': redis_node}
  needs += {'redis': declare_dependency(
    dependencies: part_deps['redis'],
    include_directories: '.',
    compile_args: '-DREDIS_NODE="@0@"'.format(redis_node.full_path()),
  )}
endif

if 'ledger' in examples
  binaries += {'journal': {
    'contract': 'journal_contract',
    'database': 'journal_databases',
    'ledger': 'ledgers',
  }}
  programs += {'journal': examples['ledger']}
  postgres_bin = run_command('pg_config', '--bindir', check: true).stdout().strip()
  needs += {'journal': declare_dependency(
    dependencies: [part_deps['sqlite'], part_deps['postgres']],
    compile_args: [
      '-DLEDGER="@0@"'.format(examples['ledger'].full_path()),
      '-DPOSTGRES_BIN="@0@"'.format(postgres_bin),
      '-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'journal'),
    ],
  )}
endif

foreach name, suites : binaries
  sources = []
  foreach file, suite : suites
    sources += name / file + '_test.cpp'
  endforeach
  # Several files to a translation unit, since most of the time goes on the templates they share.
  binary = executable(name + '_tests', sources,
    override_options: ['unity=on', 'unity_size=13'],
    link_whole: test_main,
    dependencies: [holdfast_dep, boost_test, needs.get(name, [])],
  )
  foreach file, suite : suites
    test(suite, binary, args: '--run_test=' + suite, suite: name, timeout: 600,
      depends: programs.get(name, []),
    )
  endforeach
endforeach

test('exits_with_work_left',
  executable('exits_with_work_left', 'support/exits_with_work_left.cpp', dependencies: holdfast_dep),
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
test('compile_errors', python,
  args: [files('scripts/compile_errors.py'), meson.project_build_root()],
  env: script_env, suite: 'build', timeout: 900, priority: 1,
)
test('consumers', python,
  args: [files('scripts/consumers.py'), compiler],
  env: script_env, suite: 'build', timeout: 900, priority: 1,
)
test('docs', python, args: files('scripts/docs.py'), env: script_env, suite: 'build')

subdir('simulation')
if 'redis' in part_deps and 'sqlite' in part_deps
  subdir('fuzz')
endif
