sprof-view(1)

# NAME

sprof-view - explore a results file in a browser

# SYNOPSIS

*sprof view* _FILE_*.spr* [_OPTIONS_]

# DESCRIPTION

*sprof view* writes _FILE_*.html* and opens it. The page is one file, which works offline in Chromium and
Firefox, and uploads nothing. The command takes the filters of *sprof-report*(1), and *--source-path*. The
page's numbers are those of *sprof report* with the same filters.

Everything that you choose is in the URL. So Back and Forward move between views, and a copied URL brings
back the same view. The key *?* lists all the keys. Each pane is one Tab stop, and the arrows move inside it.

*--no-open*
	Only write the page.

*--no-source*
	Leave source text out of the page, as before you mail it.

# WHAT IS COUNTED

The first buttons choose running, kernel, runnable, waiting or wall time. The switches beside them are
*--kernel*, *--hide-runtime*, *--fold-inlines*, *--full-names* and *--ignore-idle*, and start as you gave them to
*sprof view*. The filters that take a value are fixed when the page is written; a range, picked threads and the
steps do the work of most of them. The tables of events keep the names that the page was written with.

A profile of a counter has the same views, and so does a page that is written with *--heap*. With *--heap*, a
range chooses blocks by when they were allocated, and does not look for a new peak.

# THE TIMELINE

The timeline is the tree of processes. Each has the words that tell its command from those of its namesakes.
A lane and its time stand for all the threads below it. Click a name to pick only those threads, or click its
box to add or remove them. Drag to choose a range, or click a scope or a frame to choose its range.

Below a thread are its scopes, its traced calls, the holders of the locks that it waited for, and its wakers.
Waits for a lock are recorded in batches, so their bar is filled as far as the thread waited. A frame that took
more than twice the median is red.

# THE VIEWS

The views are a flame graph, the call tree from the top and from the bottom, a table, the source, a flame chart
of one thread in order of time, and the tables of events. The table is by function, line, file or module. Time
that has no line or no file has a row of its own there.

In the flame chart, a call goes on across a gap of up to 20 sampling periods if it is on both sides. The samples of a
counter or of the heap have no length, so a box there only shows when they fell.

The selected function is the same in all views. The side panel gives its callers and callees, as *--callers* and
*--callees* do. Their column *self* is what the bottom-up tree shows.

The tables of events follow the range and the picked threads. Traced calls follow only the threads. Their paths
for all threads, the ranks and the deadlocks follow neither, and say so.

In the page of *sprof diff*, a function is red or blue by the change in its own time, as in the table. The lines
above the graph say what has changed in all. The page opens on the kind of time that has changed most, and its
buttons lead to the others.

# FINDING THINGS

The search takes text. If no function holds that text, it is also tried as a regular expression. Enter steps
through the matches in the view, which in the source are lines of text. It then goes through the lanes whose processes,
threads, scopes or counters match.
Esc ends the search, and leaves the range, the threads and the steps as they are.

A *step* acts on the selected function, and becomes a button that undoes it. Steps do not change the timeline or
the tables of events.

[[ *Focus*
:< Make the function the root, with all its calls merged
|  *Merge*
:  Give its own time to its callers
|  *Collapse library*
:  Make its module one function
|  *Collapse recursion*
:  Make its nested calls one
|  *Drop*
:  Leave out the samples that have it on their stack

# LIMITS

A page holds up to 32 MB of source, 5000 rows of each table of events, about 500,000 events and 300,000 heap
blocks. Beyond that it keeps the longest spans, and a counter's peaks. The tables of the whole recording are still
exact. In a selection, a row that lacks events is marked as partial.

# SEE ALSO

*sprof*(1), *sprof-report*(1), *sprof-guide*(7)
