# The hooks of patched functions must not touch a vector register.
hooks = static_library(
    'hooks',
    'hooks.c',
    c_args: ['-O2', '-mgeneral-regs-only', '-fno-sanitize=all'],
    gnu_symbol_visibility: 'hidden',
    include_directories: includes,
    pic: true,
)

preload_map = meson.current_source_dir() / 'preload.map'
preload_sources = files(
    '../arch/x86_64_hooks.S',
    'calibration.c',
    'heap.c',
    'io.c',
    'lookup.c',
    'modules.c',
    'signals.c',
    'start.c',
    'threads.c',
    'tracers.c',
    'unwinding.c',
    'waits.c',
)
