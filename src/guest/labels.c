#include "guest/state.h"

enum {
    MAX_TEXTS = 250000,
    MAX_TEXT_MB = 16,
};

uint32_t guest_string(struct guests *guests, const char *text)
{
    if (!*text)
        return 0;
    size_t size = strlen(text);
    uint64_t hash = hash_bytes(text, size);
    uint32_t id = (uint32_t)map_get(&guests->strings, hash).number;
    if (id)
        return id;
    struct spr_writer *writer = guests->output.writer;
    if (guests->strings.count == MAX_TEXTS || guests->text_size > MAX_TEXT_MB << 20) {
        if (guests->text_size != SIZE_MAX)
            spr_write_note(writer, 0,
                           "the events had over %d different texts, or %d MB of them, and later "
                           "ones are [too many names]; keep numbers out of names",
                           MAX_TEXTS, MAX_TEXT_MB);
        guests->text_size = SIZE_MAX;
        return spr_write_string(writer, "[too many names]");
    }
    guests->text_size += size;
    id = spr_write_string(writer, text);
    map_put_number(&guests->strings, hash, id);
    return id;
}

uint32_t guest_label(struct guests *guests, unsigned phase, unsigned category, const char *name)
{
    uint32_t string = guest_string(guests, name);
    uint64_t key = map_pair(phase << 8 | category, string);
    uint32_t id = (uint32_t)map_get(&guests->labels, key).number;
    if (!id) {
        id = SPR_WRITE(guests->output.writer, SPR_LABEL, label, phase, category, string);
        map_put_number(&guests->labels, key, id);
    }
    return id;
}
