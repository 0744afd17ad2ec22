project(
    'sprof',
    'c',
    version: '0.1.0',
    meson_version: '>= 0.61',
    default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-DSPROF_VERSION="@0@"'.format(meson.project_version()),
    cc.get_supported_arguments(
        '-Wconversion',
        '-Wformat=2',
        '-Wmissing-prototypes',
        '-Wshadow',
        '-Wstrict-prototypes',
        '-Wvla',
        '-Wno-missing-field-initializers',
    ),
    language: 'c',
)

subdir('src')
sprof = executable('sprof', cli_sources, dependencies: core, install: true)
subdir('src/runtime')
subdir('man')
install_headers('include/sprof/sprof.h', 'include/sprof/sprof.hpp', subdir: 'sprof')
if get_option('tests')
    subdir('tests')
endif
