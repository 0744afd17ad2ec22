workloads = '-DWORKLOADS="@0@"'.format(meson.current_source_dir() / 'bench' / 'workloads')

# Each unit test, and what it needs beyond sprof's own libraries.
unit_tests = {
    'base': [],
    'input': [],
    'machine_code': [],
    'names': [],
    'spr': [],
    'system': [],
    'trace': [],
    'unwind': [dependency('libunwind-ptrace')],
}
foreach name, extra : unit_tests
    program = executable(
        'test_' + name,
        'unit' / 'test_' + name + '.c',
        c_args: workloads,
        dependencies: [core, dependency('cmocka'), extra],
    )
    test(name, program, timeout: 120)
endforeach

executable('stretch', 'bench' / 'stretch.c', dependencies: core)

if get_option('fuzzers')
    foreach name : ['command', 'perf_map', 'ring', 'spp', 'spr']
        executable(
            'fuzz_' + name,
            'fuzz' / 'fuzz_' + name + '.c',
            dependencies: core,
            link_args: '-fsanitize=fuzzer',
        )
    endforeach
endif
