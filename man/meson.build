scdoc = find_program('scdoc', required: get_option('man'))
pages = [
    'sprof.1',
    'sprof-report.1',
    'sprof-view.1',
    'sprof.3',
    'sprof-json.5',
    'sprof-spp.5',
    'sprof-spr.5',
    'sprof-engines.7',
    'sprof-guide.7',
    'sprof-internals.7',
    'sprof-names.7',
    'sprof-performance.7',
    'sprof-tracing.7',
]

foreach page : scdoc.found() ? pages : []
    custom_target(
        input: page + '.scd',
        output: page,
        command: scdoc,
        feed: true,
        capture: true,
        install: true,
        install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
endforeach
