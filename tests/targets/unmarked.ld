/* Drops the note that makes the kernel enforce BTI. Debian 12's start-up code has no landing pads,
 * and a program that is linked with -z force-bti would die in it. */
SECTIONS
{
    /DISCARD/ : { *(.note.gnu.property) }
}
INSERT AFTER .text;
