sprof-view(1)

# NAME

sprof-view - explore a results file in a browser

# SYNOPSIS

*sprof view* _FILE_*.spr* [_OPTIONS_]

# DESCRIPTION

*sprof view* writes _FILE_*.html* and opens it. The page is one file that works offline, and uploads nothing.
It takes the filters of *sprof-report*(1), and *--source-path*.

*--no-open*
	Only write the page.

*--no-source*
	Leave source text out of the page, as before you mail it.

# SEE ALSO

*sprof*(1), *sprof-report*(1), *sprof-guide*(7)
