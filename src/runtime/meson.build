runtime_sources = shared_sources + files(
    'client.c',
    'emit.c',
    'events.c',
    'kept_events.c',
    'loader.c',
    'own_memory.c',
    'process.c',
    'quiet.c',
    'ring_writer.c',
    'scopes.c',
    'self_attach.c',
    'settings.c',
    'sinks.c',
    'stack.c',
    'tasks.c',
    'thread_writer.c',
    'trace_events.c',
    'trace_file.c',
    'trace_links.c',
    'trace_stream.c',
    'uplink.c',
)

runtime_arguments = [
    '-DSPROF_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DSPROF_LIB_TO_BIN="@0@"'.format(lib_to_bin),
    '-fno-plt',
]

# Programs link it, so it is built without the sanitizers that sprof may be built with.
runtime_objects = static_library(
    'runtime',
    runtime_sources,
    c_args: runtime_arguments + ['-fno-sanitize=all'],
    gnu_symbol_visibility: 'hidden',
    include_directories: includes,
    pic: true,
)

# A shared library has its own copy of libgcc's unwinder. libsprof.a uses the program's.
private_unwinder = declare_dependency(
    link_whole: static_library(
        'find_fde',
        'find_fde.c',
        c_args: '-fno-sanitize=all',
        gnu_symbol_visibility: 'hidden',
        include_directories: includes,
        pic: true,
    ),
    link_args: ['-static-libgcc', '-Wl,--wrap=_Unwind_Find_FDE'],
)

versions = meson.current_source_dir() / 'libsprof.map'
libsprof = shared_library(
    'sprof',
    link_whole: runtime_objects,
    version: '1.0.0',
    link_args: ['-Wl,--version-script=' + versions, '-Wl,-z,nodelete', '-fno-sanitize=all'],
    dependencies: [libc_parts, private_unwinder],
    link_depends: versions,
    install: true,
)

# One object with only the interface left global, so that no inner name can meet a program's.
linked = custom_target(
    input: runtime_objects,
    output: 'linked.o',
    command: [find_program('ld'), '-r', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
)
localized = custom_target(
    input: linked,
    output: 'sprof.o',
    command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
custom_target(
    input: localized,
    output: 'libsprof.a',
    command: [find_program('ar'), 'rcsD', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
    install: true,
    install_dir: get_option('libdir'),
)

import('pkgconfig').generate(
    name: 'sprof',
    # The loader does not look under most prefixes.
    libraries: ['-L${libdir}', '-lsprof', '-Wl,-rpath,${libdir}'],
    libraries_private: ['-pthread', '-ldl'],
    description: 'Scopes, events and snapshots for the sprof profiler',
)
