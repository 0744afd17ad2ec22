/* Reads lines and inlined calls from Go's table. The layouts are those of runtime._func and
 * runtime.inlinedCall. */
#include "elf/go_table.h"

/* Offsets in a function's record. */
enum {
    NAME_AT = 4,
    FILE_PROGRAM_AT = 20,
    LINE_PROGRAM_AT = 24,
    PROGRAM_COUNT_AT = 28,
    UNIT_AT = 32,
    FIRST_LINE_AT = 36,
};

enum {
    INLINE_INDEX_PROGRAM = 2,
    INLINE_TREE_DATA = 3,
};

struct function {
    const struct go_table *table;
    uint64_t record_at;
    uint32_t size;
    bool is_old; /* before Go 1.20 */
};

static uint32_t field(const struct function *function, uint64_t at)
{
    return go_word(&function->table->bytes, function->record_at + at);
}

static uint32_t take_varint(const struct code *bytes, uint64_t *at)
{
    uint32_t number = 0;
    uint32_t byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
        byte = *at < bytes->end - bytes->start ? bytes->bytes[(*at)++] : 0;
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

/* A program is pairs of steps, in the value and in the address. UINT32_MAX is no value. */
static uint32_t value_at(const struct function *function, uint32_t program, uint32_t offset)
{
    const struct go_table *table = function->table;
    uint64_t at = table->header.programs_at + program;
    uint32_t value = UINT32_MAX;
    uint64_t end = 0;
    for (bool is_first = true; program; is_first = false) {
        uint32_t step = take_varint(&table->bytes, &at);
        if (!step && !is_first)
            break;
        value += step & 1 ? ~(step >> 1) : step >> 1;
        end += (uint64_t)take_varint(&table->bytes, &at) * (table->header.sizes >> 16 & 0xff);
        if (offset < end)
            return value;
    }
    return UINT32_MAX;
}

static struct go_frame place_at(const struct function *function, uint32_t offset)
{
    const struct go_table *table = function->table;
    uint32_t file = value_at(function, field(function, FILE_PROGRAM_AT), offset);
    uint32_t line = value_at(function, field(function, LINE_PROGRAM_AT), offset);
    if (file == UINT32_MAX || line == UINT32_MAX)
        return (struct go_frame){0};
    uint64_t entry_at = table->header.units_at + 4 * ((uint64_t)field(function, UNIT_AT) + file);
    return (struct go_frame){
        .file = go_string(table, table->header.files_at + go_word(&table->bytes, entry_at)),
        .line = line};
}

/* NULL unless a name starts there. That also catches a layout that has changed. */
static const char *name_at(const struct go_table *table, uint32_t offset)
{
    uint64_t at = table->header.names_at + offset;
    const char *name = at < table->header.units_at ? go_string(table, at) : NULL;
    return name && *name && (!offset || !name[-1]) ? name : NULL;
}

/* Names `frame` if `offset` is in an inlined call, and moves that to the call's place. */
static bool leave_inlined_call(const struct function *function, uint32_t *offset,
                               struct go_frame *frame)
{
    uint64_t programs_at = function->is_old ? 40 : 44;
    uint64_t program_count = field(function, PROGRAM_COUNT_AT);
    uint32_t data_count = field(function, programs_at - 4) >> 24;
    if (program_count <= INLINE_INDEX_PROGRAM || data_count <= INLINE_TREE_DATA)
        return false;
    uint32_t program = field(function, programs_at + sizeof program * INLINE_INDEX_PROGRAM);
    uint32_t index = value_at(function, program, *offset);
    uint32_t tree = field(function, programs_at + 4 * (program_count + INLINE_TREE_DATA));
    const struct code *data = &function->table->function_data;
    if (index == UINT32_MAX || tree == UINT32_MAX || !data->bytes)
        return false;
    uint64_t at = tree + (function->is_old ? 20 * (uint64_t)index + 12 : 16 * (uint64_t)index + 4);
    const char *name = name_at(function->table, go_word(data, at));
    uint32_t call = go_word(data, at + 4);
    if (!name || call >= function->size)
        return false;
    frame->function = name;
    frame->first_line = function->is_old ? 0 : go_word(data, at + 8);
    *offset = call;
    return true;
}

static uint32_t start_of(const struct go_table *table, uint64_t index)
{
    return go_word(&table->bytes, table->header.functions_at + 8 * index);
}

size_t go_table_frames(const struct go_table *table, uint64_t address,
                       struct go_frame frames[GO_MOST_FRAMES])
{
    uint64_t in_text = address - table->header.text_start;
    uint64_t low = 0;
    uint64_t high = table->header.function_count;
    if (!high || in_text < start_of(table, low) || in_text >= start_of(table, high))
        return 0;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= in_text)
            low = middle;
        else
            high = middle;
    }
    uint64_t functions_at = table->header.functions_at;
    struct function function = {.table = table,
                                .record_at = functions_at +
                                             go_word(&table->bytes, functions_at + 8 * low + 4),
                                .size = start_of(table, high) - start_of(table, low),
                                .is_old = table->header.magic == MAGIC_GO_1_18};
    uint32_t offset = (uint32_t)in_text - start_of(table, low);
    for (size_t count = 1;; count++) {
        struct go_frame *frame = &frames[count - 1];
        *frame = place_at(&function, offset);
        if (count < GO_MOST_FRAMES && leave_inlined_call(&function, &offset, frame))
            continue;
        frame->function = name_at(table, field(&function, NAME_AT));
        frame->first_line = function.is_old ? 0 : field(&function, FIRST_LINE_AT);
        return frame->function && frame->file ? count : 0;
    }
}
