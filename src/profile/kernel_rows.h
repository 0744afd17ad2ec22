/* The kernel's functions, whether or not a view has their frames. */
#pragma once

#include "profile/rows.h"

/* Their part of the view's running time, in the order of rows_grouped. */
row_list rows_of_kernel_functions(const struct view *view);
