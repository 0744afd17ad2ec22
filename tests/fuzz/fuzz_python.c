/* The input is a version, and then the interpreter's memory, in which every address is valid. It
 * also serves as the list of published offsets, and as a source file. */
#include "fuzz.h"

#include "interpreters/codes.h"
#include "interpreters/copier.h"
#include "python/copy_frames.h"
#include "python/layouts.h"
#include "python/line_tables.h"
#include "python/qualified_names.h"

static struct {
    const uint8_t *bytes;
    size_t size;
    struct codes codes;
} process;

bool copier_read(struct copier *copier, void *place, __u64 room, __u64 address, __u64 size)
{
    (void)copier;
    for (size_t i = 0; size <= room && i < size; i++)
        ((uint8_t *)place)[i] = process.bytes[(address + i) % process.size];
    return size <= room;
}

bool copier_knows_code(struct copier *copier, __u64 key)
{
    (void)copier;
    return codes_find(&process.codes, key);
}

bool copier_send_piece(struct copier *copier, __u64 address)
{
    uint8_t bytes[CODE_PIECE_BYTES];
    if (!copier_read(copier, bytes, sizeof bytes, address, copier->piece.size))
        return false;
    codes_add_piece(&process.codes, &copier->piece, bytes);
    return true;
}

static void copy_frames(unsigned minor)
{
    AUTO_FREE struct copier *copier = ecalloc(1, sizeof *copier);
    struct python_layout layout;
    if (!python_layout_of(minor, process.bytes, process.size, &layout))
        return;
    memcpy(copier->guide.words, &layout, sizeof layout);
    copier->tid = 8;
    copier->stack_end = UINT8_MAX;
    python_copy_frames(copier);
    if (copier->head.count > MOST_INTERPRETED_FRAMES)
        abort();
    for (size_t i = 0; i < copier->head.count; i++) {
        const struct interpreted_frame *frame = &copier->frames[i];
        const struct code_description *code = codes_find(&process.codes, frame->code);
        if (code)
            python_line_at(minor, code->lines.items, code->lines.count, code->first_line,
                           frame->position);
    }
    codes_deinit(&process.codes);
    process.codes = (struct codes){0};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    unsigned minor =
        PYTHON_OLDEST_MINOR + data[0] % (PYTHON_NEWEST_MINOR - PYTHON_OLDEST_MINOR + 1);
    process.bytes = data + 1;
    process.size = size - 1;
    copy_frames(minor);
    python_line_at(minor, process.bytes, process.size, data[1], (int64_t)size);
    AUTO_FREE char *source = estrndup((const char *)data + 2, size - 2);
    free(python_qualify(source, "f", data[1]));
    return 0;
}
