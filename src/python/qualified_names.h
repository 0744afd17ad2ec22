/* The code objects of Python 3.10 have only plain names, so the rest is read from the source. */
#pragma once

/* As in "Shape.area" or "outer.<locals>.inner"; to be freed. It is just the name if the source has
 * no such definition at that line. */
char *python_qualify(const char *source, const char *name, unsigned first_line);
