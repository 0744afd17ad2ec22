project(
    'sprof',
    'c',
    version: '0.1.0',
    meson_version: '>= 0.61',
    default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

if get_option('prefix') / get_option('bindir') in ['/usr/bin', '/bin']
    error('glibc has an unrelated /usr/bin/sprof; choose another prefix, such as /usr/local')
endif

# The parts find each other by these, so that an installation can be moved.
bin_to_lib = get_option('libdir')
foreach part : get_option('bindir').split('/')
    bin_to_lib = '..' / bin_to_lib
endforeach
lib_to_bin = get_option('bindir')
foreach part : get_option('libdir').split('/')
    lib_to_bin = '..' / lib_to_bin
endforeach

add_project_arguments(
    '-D_GNU_SOURCE',
    # Before gcc 10, a variable with no initializer could not be made private to libsprof.a.
    '-fno-common',
    '-DSPROF_VERSION="@0@"'.format(meson.project_version()),
    '-DSPROF_BIN_TO_PRELOAD="@0@"'.format(bin_to_lib / 'sprof'),
    # Before version 10, gcc warns of sums and masks that cannot change a value.
    cc.get_id() == 'gcc' and cc.version().version_compare('< 10') ? [] : ['-Wconversion'],
    cc.get_supported_arguments(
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
subdir('src/preload')
# These two are declared here so that they are built beside sprof, which looks there first.
shared_module(
    'sprof-preload',
    preload_sources,
    c_args: ['-O2', '-fno-sanitize=all'],
    gnu_symbol_visibility: 'hidden',
    include_directories: includes,
    dependencies: [libc_parts, private_unwinder],
    link_whole: [hooks, runtime_objects],
    link_args: [
        '-Wl,--version-script=' + preload_map,
        '-Wl,-z,initfirst,-z,now,-z,defs',
        # There is no such function. The usual one would start gprof before libc is ready.
        '-Wl,-init=no_init',
        '-fno-sanitize=all',
    ],
    link_depends: preload_map,
    install: true,
    install_dir: get_option('libdir') / 'sprof',
)
shared_module(
    'sprof-shim',
    'src/preload/shim.c',
    c_args: '-fno-sanitize=all',
    link_args: [
        '-nostdlib',
        '-Wl,--auxiliary=$ORIGIN/libsprof-preload.so',
        '-fno-sanitize=all',
    ],
    install: true,
    install_dir: get_option('libdir') / 'sprof',
)
subdir('src/cli')
subdir('man')
install_headers('include/sprof/sprof.h', 'include/sprof/sprof.hpp', subdir: 'sprof')
if get_option('tests')
    subdir('tests')
endif
