/* What LD_PRELOAD names. It has no function, only a link to the real library, as an auxiliary
 * filter. glibc's loader follows that link. musl's does not; it would refuse to start a child
 * program over the real library's needs. */

/* sprof learns only of executable mappings, and looks for this one. */
__asm__(".text\n.byte 0");
