/* Appends records to a .spr file. Any thread may add records, and none waits for the disk: a
 * thread of the writer's own packs and writes them twice a second. */
#pragma once

#include "base/error.h"
#include "spr/format.h"

struct spr_writer;

/* `fd` is borrowed until spr_writer_finish. With -1, everything is thrown away. */
struct spr_writer *spr_writer_create(int fd, uint32_t version);

/* Writes what is left and frees the writer. Gives the errno of the first failed write, or 0. */
int spr_writer_finish(struct spr_writer *writer);

/* The errno of the first failed write so far, or 0. Nothing is written after a failure. */
int spr_writer_errno(struct spr_writer *writer);

/* Returns once every record added so far has been written. */
void spr_writer_flush(struct spr_writer *writer);

/* About how many bytes wait to be packed. */
size_t spr_writer_backlog(struct spr_writer *writer);

/* Adds a record that is not a string, and gives its id. */
uint32_t spr_write(struct spr_writer *writer, const struct spr_record *record);

#define SPR_WRITE(writer, type_, member, ...)                                                      \
    spr_write(writer, &(struct spr_record){.type = (type_), .member = {__VA_ARGS__}})

/* The id of a string, which is written the first time; 0 for NULL or "". Cuts it at the limit. */
uint32_t spr_write_string(struct spr_writer *writer, const char *text);

/* The same for a kind of text that has no end of variety, like command lines. Only recent ones are
 * remembered, so one text may get several ids. */
uint32_t spr_write_passing_string(struct spr_writer *writer, const char *text);

/* Adds a string of another file, even if it is there already, so that all keep their ids. Gives the
 * id that spr_write_string has for it from now on. */
uint32_t spr_copy_string(struct spr_writer *writer, const struct spr_record *record);

/* Adds a note for the summary, unless the same one is there. `module` may be 0. */
void spr_write_note(struct spr_writer *writer, uint32_t module, const char *format, ...)
    PRINTF_LIKE(3, 4);
