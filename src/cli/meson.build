# For each shell, the folder of its completions and their name there.
shells = {
    'bash': ['bash-completion/completions', 'sprof'],
    'fish': ['fish/vendor_completions.d', 'sprof.fish'],
    'zsh': ['zsh/site-functions', '_sprof'],
}
foreach shell, place : shells
    custom_target(
        shell + '-completions',
        output: place[1],
        command: [sprof, '--completions', shell],
        capture: true,
        install: true,
        install_dir: get_option('datadir') / place[0],
    )
endforeach
