core_sources += files(
    '../symbols/debug_folders.c',
    '../symbols/resolver_sites.c',
    'copy.c',
    'module_file.c',
    'old_names.c',
    'symbolize.c',
)
cli_sources += files('../cli/symbolize.c')
