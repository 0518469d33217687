report_page = custom_target('report_page', input: 'report/page.html', output: 'report_page.c',
                            depfile: 'report_page.d',
                            command: [python, embed, meson.current_source_dir() / 'report',
                                      '@INPUT@', 'hn_report_page', '@OUTPUT@', '@DEPFILE@'])

tune_cache = executable('tune-cache', 'change.c', 'devices.c', 'diff.c', 'list.c', 'main.c',
                        'output.c', 'report.c', 'stats.c', 't4.c', report_page,
                        dependencies: tune_command_dep, install_rpath: command_rpath,
  install_dir: command_dir, install: true)
