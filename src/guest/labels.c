#include "guest/state.h"

enum {
    MAX_TEXTS = 250000,
    MAX_TEXT_MB = 16,
};

static uint32_t budgeted_string(struct guests *guests, struct text_budget *budget, const char *text,
                                const char *what)
{
    if (!*text)
        return 0;
    size_t size = strlen(text);
    uint64_t hash = hash_bytes(text, size);
    uint32_t id = (uint32_t)map_get(&guests->strings, hash).number;
    if (id)
        return id;
    struct spr_writer *writer = guests->output.writer;
    if (budget->count < MAX_TEXTS && budget->size < MAX_TEXT_MB << 20) {
        budget->count++;
        budget->size += size;
        id = spr_write_string(writer, text);
        map_put_number(&guests->strings, hash, id);
        return id;
    }
    AUTO_FREE char *stand_in = easprintf("[too many %s]", what);
    if (!budget->is_spent)
        spr_write_note(
            writer, 0,
            "the events had over %d different %s, or %d MB of them, and later ones are %s",
            MAX_TEXTS, what, MAX_TEXT_MB, stand_in);
    budget->is_spent = true;
    return spr_write_string(writer, stand_in);
}

uint32_t guest_name(struct guests *guests, const char *text)
{
    return budgeted_string(guests, &guests->names, text, "names");
}

uint32_t guest_detail(struct guests *guests, const char *text)
{
    return budgeted_string(guests, &guests->details, text, "details");
}

uint32_t guest_label(struct guests *guests, unsigned phase, unsigned category, const char *name)
{
    uint32_t string = guest_name(guests, name);
    uint64_t key = map_pair(phase << 8 | category, string);
    uint32_t id = (uint32_t)map_get(&guests->labels, key).number;
    if (!id) {
        id = SPR_WRITE(guests->output.writer, SPR_LABEL, label, phase, category, string);
        map_put_number(&guests->labels, key, id);
    }
    return id;
}
