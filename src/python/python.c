/* Tells CPython and its version from a file, which may have no symbols at all. */
#include "python/python.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "elf/symtab.h"
#include "python/copy_frames.h"
#include "python/gil.h"
#include "python/layouts.h"
#include "python/line_tables.h"
#include "python/qualified_names.h"
#include "spr/frame.h"

_Static_assert(sizeof(struct python_layout) <= GUIDE_WORDS * sizeof(__u32), "a guide holds it");

static void find_loop(const struct elf_file *file, struct interpreter *interpreter)
{
    struct symbol_cursor cursor = {.sections.elf = file->elf};
    while (symbol_cursor_next(&cursor) && !interpreter->loop_end) {
        const char *name =
            elf_strptr(file->elf, cursor.sections.header.sh_link, cursor.symbol.st_name);
        if (name && cursor.symbol.st_shndx != SHN_UNDEF &&
            text_equal(name, "_PyEval_EvalFrameDefault")) {
            interpreter->loop_start = cursor.symbol.st_value;
            interpreter->loop_end = cursor.symbol.st_value + cursor.symbol.st_size;
        }
    }
}

/* Every build has the tag of its .pyc files, as in "cpython-312". 0 if this has none. */
static unsigned find_minor(const struct elf_file *file)
{
    static const char tag[] = "cpython-3";
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(file->elf, ".rodata", &header);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return 0;
    const char *end = (const char *)data->d_buf + data->d_size;
    for (const char *at = data->d_buf; (at = memmem(at, (size_t)(end - at), tag, strlen(tag)));) {
        unsigned minor = 0;
        for (at += strlen(tag); at < end && minor < 10 && isdigit((unsigned char)*at); at++)
            minor = minor * 10 + (unsigned)(*at - '0');
        if (minor && at < end && !*at)
            return minor;
    }
    return 0;
}

static bool recognize(const struct elf_file *file, const char *path,
                      struct interpreter *interpreter)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(file->elf, ".PyRuntime", &header);
    if (!section && !glob_matches("*python[23]*", path_name(path)))
        return false;
    find_loop(file, interpreter);
    if (!section && !interpreter->loop_end &&
        !glob_matches("libpython[23].[0-9]*", path_name(path)))
        return false;
    unsigned minor = find_minor(file);
    if (minor)
        snprintf(interpreter->version, sizeof interpreter->version, "3.%u", minor);
    const Elf_Data *runtime = section ? elf_rawdata(section, NULL) : NULL;
    struct python_layout layout;
    if (!runtime || !runtime->d_buf ||
        !python_layout_of(minor, runtime->d_buf, runtime->d_size, &layout)) {
        interpreter->obstacle = minor ? "sprof knows the releases of 3.10 to 3.15"
                                      : "its file does not show a version from 3.10 to 3.15";
        return true;
    }
    interpreter->guide.address = header.sh_addr;
    interpreter->guide.language = LANGUAGE_PYTHON;
    memcpy(interpreter->guide.words, &layout, sizeof layout);
    interpreter->has_plain_names = minor == 10;
    return true;
}

static unsigned line_at(const struct interpreter_guide *guide, const uint8_t *table, size_t size,
                        unsigned first_line, int64_t position)
{
    const struct python_layout *layout = (const struct python_layout *)guide->words;
    return python_line_at(layout->minor, table, size, first_line, position);
}

/* From 3.13 on, such a frame lies beneath __init__, to check what that returns. */
static bool is_shim(const char *file)
{
    return text_equal(file, "__init__");
}

const struct language python_language = {.name = "Python",
                                         .module_path = PYTHON_MODULE_PATH,
                                         .lock_name = "the GIL",
                                         .recognize = recognize,
                                         .copy = python_copy_frames,
                                         .line_at = line_at,
                                         .is_shim = is_shim,
                                         .qualify = python_qualify,
                                         .find_lock = python_find_gil,
                                         .read_holder = python_read_gil_holder};
