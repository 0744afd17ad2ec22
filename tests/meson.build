workloads = '-DWORKLOADS="@0@"'.format(meson.current_source_dir() / 'bench' / 'workloads')
images_folder = '-DIMAGES="@0@"'.format(meson.current_build_dir())

# What the tests of walks unwind through. They are only read, never loaded.
images = []
image_flags = {'eh_frame': []}
if cpu == 'x86_64'
    image_flags += {'debug_frame': ['-DDEBUG_FRAME'], 'go': ['-DGO']}
endif
foreach name, flags : image_flags
    images += shared_module(
        name,
        'unit' / cpu + '_frames.S',
        name_prefix: '',
        c_args: ['-g0', flags],
        link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-e,entry,-z,noseparate-code'],
    )
endforeach

# Each unit test, and what it needs beyond sprof's own libraries.
unit_tests = {
    'base': [],
    'batch': [],
    'input': [],
    'names': [],
    'site_changes': [],
    'spr': [],
    'summary': [],
    'system': [],
    'trace': [],
    'unwind': [dependency('libunwind-ptrace')],
    'weights': [declare_dependency(sources: 'unit/machine.c')],
}
scene = declare_dependency(sources: 'unit/scene.c')
made_stack = declare_dependency(sources: 'unit/made_stack.c')
unit_tests += {
    'aarch64': {'aarch64_code': [], 'aarch64_walk': scene},
    'x86_64': {'decoder': [], 'machine_code': [], 'reuse': made_stack, 'run': made_stack, 'walk': scene},
}[cpu]
foreach name, extra : unit_tests
    program = executable(
        'test_' + name,
        'unit' / 'test_' + name + '.c',
        c_args: [workloads, images_folder],
        dependencies: [core, dependency('cmocka'), extra],
    )
    test(name, program, depends: images, timeout: 120, suite: name == 'unwind' ? 'ptrace' : [])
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
