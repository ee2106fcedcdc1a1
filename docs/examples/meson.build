example_needs = {
  'actors': [],
  'backoff_study': [],
  'batches': [],
  'caching': [],
  'curl_client': [curl],
  'custom_journal': [],
  'custom_policy': [],
  'custom_store': [],
  'every_policy': [],
  'follow_collection': [],
  'gateway': [],
  'getting_started': [],
  'http_demo': [boost_url, openssl],
  'lifetimes': [],
  'outage': [],
  'replicas': [],
  'virtual_time_test': [boost_test],
}
if 'redis' in part_deps
  example_needs += {'redis_fleet': [part_deps['redis']]}
endif
if 'settings' in part_deps
  example_needs += {'check_settings': [part_deps['settings']]}
endif
if 'sqlite' in part_deps and 'postgres' in part_deps
  journals = [part_deps['sqlite'], part_deps['postgres'], boost_json]
  example_needs += {'ledger': journals, 'orders': journals}
endif

# One target compiles them all, since a precompiled header belongs to one.
sources = []
all_needs = [compiled_dep]
foreach name, needs : example_needs
  sources += name + '.cpp'
  all_needs += needs
endforeach
objects = static_library('example_objects', sources,
  cpp_pch: 'pch/precompiled.hpp', dependencies: all_needs, pic: false, build_by_default: false)

examples = {}
foreach name, needs : example_needs
  examples += {name: executable(name,
    objects: objects.extract_objects(name + '.cpp'), dependencies: [compiled_dep] + needs)}
endforeach
