/* Data also points into functions by chance, and from the tables of switches; but few of those
 * addresses follow a call. In a table of frames all do. */
#include "tracing/listed_returns.h"

#include "base/numbers.h"
#include "tracing/survey.h"

enum {
    CONVINCING_LEAD = 24
};

struct tally {
    const struct code *text;
    const uint8_t *returns, *functions;
    uint8_t *seen;
    size_t lead; /* of return addresses over others, in the latest stretch of data */
};

static void tally_address(struct tally *tally, uint64_t address)
{
    uint64_t index = address - tally->text->start;
    if (index >= tally->text->end - tally->text->start)
        return;
    /* A switch names its default case many times. A function may follow a call that never returns.
     */
    if (bitmap_has(tally->returns, index) && !bitmap_has(tally->functions, index) &&
        !bitmap_has(tally->seen, index)) {
        bitmap_set(tally->seen, index);
        tally->lead++;
    } else if (tally->lead) {
        tally->lead--;
    }
}

/* Addresses are whole, or are distances from where they stand. Whole ones that the loader fills in
 * are found among the relocations. */
static bool section_lists_returns(struct tally *tally, const struct code *data, bool as_distances)
{
    size_t step = as_distances ? sizeof(int32_t) : sizeof(uint64_t);
    tally->lead = 0;
    for (uint64_t at = (data->start + step - 1) / step * step; at + step <= data->end; at += step) {
        uint64_t word = 0;
        memcpy(&word, data->bytes + (at - data->start), step);
        tally_address(tally, as_distances ? at + (uint64_t)(int32_t)word : word);
        if (tally->lead >= CONVINCING_LEAD)
            return true;
    }
    return false;
}

bool lists_return_addresses(const struct elf_file *file, const struct code *text,
                            const uint8_t *returns, const uint8_t *functions)
{
    AUTO_FREE uint8_t *seen = ecalloc((text->end - text->start) / 8 + 1, 1);
    struct tally tally = {.text = text, .returns = returns, .functions = functions, .seen = seen};
    for (struct section_cursor cursor = {.elf = file->elf}; section_cursor_next(&cursor);) {
        const GElf_Shdr *header = &cursor.header;
        struct code segment = elf_file_segment(file, header->sh_addr);
        if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_EXECINSTR || !segment.bytes)
            continue;
        struct code data = {.bytes = segment.bytes + (header->sh_addr - segment.start),
                            .start = header->sh_addr,
                            .end = min_u64(header->sh_addr + header->sh_size, segment.end)};
        if (section_lists_returns(&tally, &data, false) ||
            section_lists_returns(&tally, &data, true))
            return true;
    }
    return false;
}
