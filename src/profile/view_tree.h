/* Builds a view's functions, nodes and stacks, and adds its samples to them. */
#pragma once

#include "profile/view.h"

/* For a view whose threads are chosen. False if --focus matches no function. */
bool view_build_tree(struct view *view);
