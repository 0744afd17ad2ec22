#include "collector/state.h"

enum {
    MAX_TEXTS = 250000,
    MAX_TEXT_MB = 16,
};

static uint32_t budgeted_string(struct collector *collector, struct text_budget *budget,
                                const char *text, const char *what)
{
    if (!*text)
        return 0;
    size_t size = strlen(text);
    uint64_t hash = hash_bytes(text, size);
    uint32_t id = (uint32_t)map_get(&collector->strings, hash).number;
    if (id)
        return id;
    struct spr_writer *writer = collector->output.writer;
    if (budget->count < MAX_TEXTS && budget->size < MAX_TEXT_MB << 20) {
        budget->count++;
        budget->size += size;
        id = spr_write_string(writer, text);
        map_put_number(&collector->strings, hash, id);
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

uint32_t name_id(struct collector *collector, const char *text)
{
    return budgeted_string(collector, &collector->names, text, "names");
}

uint32_t detail_id(struct collector *collector, const char *text)
{
    return budgeted_string(collector, &collector->details, text, "details");
}

uint32_t label_id(struct collector *collector, unsigned phase, unsigned category, const char *name)
{
    uint32_t string = name_id(collector, name);
    uint64_t key = map_pair(phase << 8 | category, string);
    uint32_t id = (uint32_t)map_get(&collector->labels, key).number;
    if (!id) {
        id = SPR_WRITE(collector->output.writer, SPR_LABEL, label, .phase = phase,
                       .category = category, .name = string);
        map_put_number(&collector->labels, key, id);
    }
    return id;
}
