#include "symbols/jitdump_lines.h"

#include "base/numbers.h"
#include "base/text.h"

enum {
    ELF_HEADER_SHIFT = 0x40,
    MOST_PADDING = 7,
};

/* The file's path follows, ended by NUL. */
struct entry_head {
    uint64_t address;
    uint32_t line, column;
};

struct entry {
    struct entry_head head;
    const char *path;
    size_t path_size;
};

static uint32_t add_path(struct jit_lines *lines, const char *path, size_t size)
{
    if (!size || size > JIT_MAX_PATH || lines->files.bytes.count > JIT_MAX_PATH_BYTES)
        return 0;
    AUTO_FREE char *copy = estrndup(path, size);
    if (lines->is_v8)
        v8_url_to_path(copy);
    return intern(&lines->files, copy, strlen(copy) + 1, NULL);
}

const char *jit_lines_path(const struct jit_lines *lines, uint32_t file)
{
    return lines->files.bytes.items + (file > 1 ? lines->files.ends.items[file - 2] : 0);
}

static bool is_entry_after(const struct jit_debug_info *info, size_t at, uint64_t address)
{
    struct entry_head head;
    if (info->size - at < sizeof head)
        return false;
    memcpy(&head, info->bytes + at, sizeof head);
    return head.address >= address &&
           head.address - info->code_start <= info->code_size + ELF_HEADER_SHIFT;
}

/* Where the path that starts at `at` ends; or the size of the record, if it has no end. In place of
 * most paths, the V8 of node 20 writes as many bytes of its heap, with NULs among them. Such a path
 * ends before the next entry, or at the padding. */
static size_t end_of_path(const struct jit_lines *lines, const struct jit_debug_info *info,
                          size_t at, uint64_t address, bool is_last)
{
    for (; at < info->size; at++) {
        if (info->bytes[at])
            continue;
        if (!lines->is_v8)
            break;
        if (is_last ? info->size - at - 1 <= MOST_PADDING : is_entry_after(info, at + 1, address))
            break;
    }
    return at;
}

/* Moves *at past the entry. False if it is not whole. */
static bool read_entry(const struct jit_lines *lines, const struct jit_debug_info *info, size_t *at,
                       bool is_last, struct entry *entry)
{
    if (info->size - *at < sizeof entry->head)
        return false;
    memcpy(&entry->head, info->bytes + *at, sizeof entry->head);
    *at += sizeof entry->head;
    size_t end = end_of_path(lines, info, *at, entry->head.address, is_last);
    entry->path = (const char *)info->bytes + *at;
    entry->path_size = end - *at;
    *at = end + 1;
    return end < info->size;
}

static bool is_garbled(const struct entry *entry)
{
    AUTO_FREE char *shown = text_printable(entry->path);
    return strlen(entry->path) < entry->path_size || !text_equal(shown, entry->path);
}

/* A garbled path is the same in all entries of one script, and the function's own position tells
 * which bytes stand for its script. */
static bool is_in_own_script(const struct entry *entry, const struct entry *first,
                             const struct jit_debug_info *info, const struct v8_name *name)
{
    size_t room = info->size - (size_t)((const uint8_t *)entry->path - info->bytes);
    return first->head.line == name->line && first->path_size == name->script_size &&
           entry->path_size <= first->path_size && room > first->path_size &&
           first->path_size - entry->path_size <= MOST_PADDING &&
           memcmp(entry->path, first->path, first->path_size + 1) == 0;
}

/* False if they make no sense. */
static bool add_entries(struct jit_lines *lines, const struct jit_debug_info *info,
                        const struct v8_name *name, uint32_t own_file)
{
    struct entry first = {0};
    struct jit_line line = {0};
    size_t at = 0;
    for (uint64_t i = 0; i < info->entry_count; i++) {
        struct entry entry;
        if (!read_entry(lines, info, &at, i + 1 == info->entry_count, &entry))
            return false;
        uint64_t offset = entry.head.address - info->code_start;
        if (offset < line.start || offset > UINT32_MAX || lines->entries.count == JIT_MAX_LINES)
            return false;
        if (!i)
            first = entry;
        if (lines->is_v8 && is_in_own_script(&entry, &first, info, name))
            line.file = own_file;
        else if (lines->is_v8 && is_garbled(&entry))
            line.file = 0;
        else if (!text_equal(entry.path, "\xff")) /* which repeats the one before */
            line.file = add_path(lines, entry.path, entry.path_size);
        line.start = (uint32_t)offset;
        line.line = entry.head.line <= INT32_MAX ? entry.head.line : 0;
        line.column = lines->is_v8 ? entry.head.column : 0; /* others have a discriminator there */
        vec_push(&lines->entries, line);
    }
    return info->entry_count > 0;
}

/* Learns from the entries of baseline code, and takes the line from doubtful ones of other code. */
static void check_v8_positions(struct jit_lines *lines, const struct v8_name *name,
                               struct jit_line_table table)
{
    struct v8_positions *positions = &lines->v8_positions;
    v8_positions_add_code(positions, name, table.file);
    for (size_t i = table.first; i < lines->entries.count; i++) {
        struct jit_line *entry = &lines->entries.items[i];
        if (name->is_baseline)
            v8_positions_add(positions, name, table.file, entry->line, entry->column);
        else if (entry->file == table.file &&
                 !v8_positions_vouch(positions, name, table.file, entry->line, entry->column))
            entry->line = 0;
    }
}

struct jit_line_table jit_lines_add(struct jit_lines *lines, const struct jit_debug_info *info)
{
    struct v8_name name = lines->is_v8 ? v8_name_parse(info->name) : (struct v8_name){0};
    struct jit_line_table table = {.first = (uint32_t)lines->entries.count,
                                   .file = add_path(lines, name.script, name.script_size),
                                   .line = name.line};
    bool is_sound = add_entries(lines, info, &name, table.file);
    if (is_sound && table.file)
        check_v8_positions(lines, &name, table);
    if (!is_sound || name.has_false_lines) {
        lines->entries.count = table.first;
        return table;
    }
    const struct jit_line *first = &lines->entries.items[table.first];
    uint32_t last_start = vec_last(&lines->entries)->start;
    table.count = (uint32_t)lines->entries.count - table.first;
    table.fits_plain = !lines->is_v8 && last_start <= info->code_size;
    table.fits_shifted =
        first->start >= ELF_HEADER_SHIFT && last_start - ELF_HEADER_SHIFT <= info->code_size;
    lines->has_plain |= table.fits_plain && !table.fits_shifted;
    lines->has_shifted |= table.fits_shifted && !table.fits_plain;
    if (!lines->is_v8) {
        table.file = first->file;
        table.line = first->line;
    }
    return table;
}

const struct jit_line *jit_lines_find(const struct jit_lines *lines, struct jit_line_table table,
                                      uint64_t offset)
{
    bool fits_both = table.fits_plain && table.fits_shifted;
    bool is_plain = fits_both ? lines->has_plain : table.fits_plain;
    bool is_shifted = fits_both ? lines->has_shifted : table.fits_shifted;
    if (is_plain == is_shifted)
        return NULL;
    struct {
        const struct jit_line *items;
        size_t count;
    } entries = {lines->entries.items + table.first, table.count};
    const struct jit_line *line = vec_floor(&entries, offset + (is_shifted ? ELF_HEADER_SHIFT : 0));
    return line && line->file && line->line ? line : NULL;
}

void jit_lines_deinit(struct jit_lines *lines)
{
    vec_deinit(&lines->entries);
    intern_deinit(&lines->files);
    v8_positions_deinit(&lines->v8_positions);
}
