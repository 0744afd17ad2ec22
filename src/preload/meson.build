# The hooks of patched functions must not touch a vector register.
hooks = static_library(
    'hooks',
    'aside.c',
    'callers.c',
    'instrumented_hooks.c',
    'open_calls.c',
    'patched_hooks.c',
    c_args: [
        '-O2',
        '-mgeneral-regs-only',
        '-fno-sanitize=all',
        # gcc 8 refuses the inline atof in glibc's headers, which returns a vector register.
        '-D__NO_INLINE__',
        # Since 15.3, gcc lets a function that keeps all registers use TLS only in this dialect.
        cc.get_supported_arguments('-mtls-dialect=gnu2'),
    ],
    gnu_symbol_visibility: 'hidden',
    include_directories: includes,
    pic: true,
)

preload_map = meson.current_source_dir() / 'preload.map'
preload_sources = files(
    '../arch' / cpu + '_hooks.S',
    'address_set.c',
    'calibration.c',
    'contact.c',
    'heap.c',
    'heap_sampler.c',
    'io.c',
    'locking.c',
    'lookup.c',
    'modules.c',
    'seccomp.c',
    'signals.c',
    'stand_in.c',
    'start.c',
    'streams.c',
    'threads.c',
    'tracers.c',
    'unwinding.c',
    'waits.c',
)
