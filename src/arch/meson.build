cpu_parts = {
    'aarch64': ['code', 'decode', 'frame', 'references', 'regs', 'return', 'stop', 'values'],
    'x86_64': ['code', 'decode', 'frame', 'patch', 'references', 'regs', 'return', 'values'],
}
cpu = host_machine.cpu_family()
if cpu not in cpu_parts
    error('sprof runs on x86-64 and arm64 only, and this is ' + cpu)
endif
foreach part : cpu_parts[cpu]
    core_sources += files(cpu + '_' + part + '.c')
endforeach
