# In an order in which each comes after those whose constants it uses as it loads.
viewer_scripts = files(
    'dom.js',
    'data.js',
    'state.js',
    'weights.js',
    'items.js',
    'grid.js',
    'flame.js',
    'tracks.js',
    'timeline.js',
    'tree.js',
    'table.js',
    'source.js',
    'events.js',
    'details.js',
    'main.js',
)
viewer_template = custom_target(
    input: ['page.html', 'style.css', viewer_scripts],
    output: 'template.c',
    command: [find_program('embed.sh'), '@INPUT@'],
    capture: true,
)
