workloads = '-DWORKLOADS="@0@"'.format(meson.current_source_dir() / 'bench' / 'workloads')
images_folder = '-DIMAGES="@0@"'.format(meson.current_build_dir())

# What test_walk unwinds through. They are only read, never loaded.
images = []
foreach name, flags : {'eh_frame': [], 'debug_frame': ['-DDEBUG_FRAME'], 'go': ['-DGO']}
    images += shared_module(
        name,
        'unit' / 'x86_64_frames.S',
        name_prefix: '',
        c_args: ['-g0', flags],
        link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-e,entry,-z,noseparate-code'],
    )
endforeach

# Each unit test, and what it needs beyond sprof's own libraries.
unit_tests = {
    'base': [],
    'batch': [],
    'decoder': [],
    'input': [],
    'machine_code': [],
    'names': [],
    'reuse': [declare_dependency(sources: 'unit/made_stack.c')],
    'run': [declare_dependency(sources: 'unit/made_stack.c')],
    'site_changes': [],
    'spr': [],
    'summary': [],
    'system': [],
    'trace': [],
    'unwind': [dependency('libunwind-ptrace')],
    'walk': [],
    'weights': [declare_dependency(sources: 'unit/machine.c')],
}
foreach name, extra : unit_tests
    program = executable(
        'test_' + name,
        'unit' / 'test_' + name + '.c',
        c_args: [workloads, images_folder],
        dependencies: [core, dependency('cmocka'), extra],
    )
    test(name, program, depends: images, timeout: 120)
endforeach

executable('replay', 'bench' / 'replay.c', dependencies: core)
executable('stretch', 'bench' / 'stretch.c', dependencies: core)

if get_option('fuzzers')
    foreach name : [
        'code',
        'command',
        'elf',
        'jitdump',
        'names',
        'perf_map',
        'python',
        'ring',
        'spp',
        'spr',
        'walk',
    ]
        executable(
            'fuzz_' + name,
            'fuzz' / 'fuzz_' + name + '.c',
            dependencies: core,
            link_args: '-fsanitize=fuzzer',
        )
    endforeach
endif
