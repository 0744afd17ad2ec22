# Both libraries are loaded on first use, through src/base/lazy.h.
has_pfm = cc.has_header('perfmon/pfmlib.h', required: get_option('pfm'))
add_project_arguments(has_pfm ? ['-DHAVE_PFM'] : [], language: 'c')
core_sources += has_pfm ? files('pfm.c') : []

bpf_option = get_option('bpf').require(
    cc.has_header_symbol('linux/bpf.h', 'BPF_MAP_TYPE_RINGBUF'),
    error_message: 'it needs the headers of Linux 5.8 or later',
)
libbpf = dependency('libbpf', version: '>= 1.0', required: bpf_option, include_type: 'system')
clang = find_program('clang', version: '>= 12', required: bpf_option, native: true)
if libbpf.found() and clang.found() and bpf_option.require(
    run_command(clang, '-print-targets', check: false).stdout().contains('bpf'),
    error_message: 'this clang cannot compile for BPF',
).allowed()
    # For BPF, clang does not know where this system keeps the kernel's headers.
    header_folders = ['-idirafter', libbpf.get_variable('includedir')]
    search = run_command(cc.cmd_array(), get_option('c_args'), '-v', '-E', '-xc', '/dev/null', check: true)
    foreach line : search.stderr().split('\n')
        if line.startswith(' /') and line.split().length() == 1
            header_folders += ['-idirafter', line.strip()]
        endif
    endforeach
    bpf_object = custom_target(
        input: 'sampler.bpf.c',
        output: 'sampler.bpf.o',
        depfile: 'sampler.bpf.d',
        command: [
            clang,
            ['-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-fno-stack-protector', '-Wall'],
            ['-fdebug-compilation-dir=.', '-fdebug-prefix-map=' + meson.project_source_root() + '=.'],
            get_option('werror') ? ['-Werror'] : [],
            '-DBPF_FOR_' + cpu.to_upper(),
            ['-I', meson.current_source_dir() / '..', header_folders],
            ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
        ],
    )
    core_sources += custom_target(
        input: bpf_object,
        output: 'bpf_object.c',
        command: [find_program('embed_object.sh'), '@INPUT@'],
        capture: true,
    )
    core_sources += files('bpf_programs.c')
    libraries += libbpf.partial_dependency(compile_args: true)
else
    core_sources += files('bpf_absent.c')
endif
