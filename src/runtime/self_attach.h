/* Starts a sprof that attaches to this process. */
#pragma once

/* Detaches the sprof that this process started, if there is one. */
void self_detach(void);
void self_forget_after_fork(void);
