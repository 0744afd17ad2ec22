#pragma once

/* For a process that was born with a filter that sprof has not. Cuts the link, unless the board
 * shows that the filter is lenient. */
void seccomp_judge_inherited(void);
