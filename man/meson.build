scdoc = find_program('scdoc', required: get_option('man'))
pages = [
    'sprof.1',
    'sprof.3',
    'sprof-spp.5',
    'sprof-spr.5',
    'sprof-internals.7',
    'sprof-performance.7',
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
