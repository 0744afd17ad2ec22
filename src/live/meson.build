foreach name, file : {'monitor_script': 'monitor.js', 'monitor_styles': 'monitor.css'}
    core_sources += custom_target(
        input: file,
        output: name + '.c',
        command: [find_program('embed_text.sh'), name, '@INPUT@'],
        capture: true,
    )
endforeach
