# Only Clang can link these: see `./dev fuzz`. Other builds list them for the lint.
fuzzer = meson.get_compiler('cpp').get_id() == 'clang' ? ['-fsanitize=fuzzer'] : []
foreach name, part : {
  'http_events': 'http', 'http_links': 'http',
  'journal_rows': 'sqlite', 'redis_url': 'redis', 'settings_text': 'settings', 'stored_values': 'redis',
}
  executable(name, name + '.cpp',
    cpp_args: fuzzer,
    link_args: fuzzer,
    dependencies: part_deps[part],
    build_by_default: false,
  )
endforeach
