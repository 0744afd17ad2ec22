/* Asks sprof what to trace in each module, and applies its plan before any of that code has run. */
#pragma once

/* For the modules that are there, and those that come later. Call it after tracers_start. */
void modules_start(void);

/* Tells sprof that the child has its parent's stubs. */
void modules_after_fork(void);
