#include "stacks/places.h"

#define FIRST_ADDRESS (UINT64_C(1) << 62)

enum {
    MOST_KEY_BYTES = 64 << 20 /* a program may make new names for ever */
};

void places_deinit(struct places *places)
{
    vec_each(place, &places->all) {
        free(place->names.name);
        free(place->names.file);
    }
    vec_deinit(&places->all);
    intern_deinit(&places->keys);
}

static uint64_t add_place(struct places *places, struct place place)
{
    struct source_frame *names = &place.names;
    AUTO_FREE char *key = easprintf("%s %u %u %zu %s%s", place.language->name, names->first_line,
                                    names->line, strlen(names->name), names->name, names->file);
    bool is_new;
    place.number = intern(&places->keys, key, strlen(key), &is_new);
    if (is_new) {
        names->name = estrdup(names->name);
        names->file = estrdup(names->file);
        vec_push(&places->all, place);
    }
    return FIRST_ADDRESS + place.number - 1;
}

uint64_t places_address_of(struct places *places, struct codes *codes,
                           const struct interpreter *interpreter,
                           const struct interpreted_frame *frame)
{
    const struct language *language = interpreter->language;
    struct code_description *code = codes_find(codes, frame->code);
    if (!code)
        return NO_PLACE;
    uint64_t address = map_get(&code->places, (uint64_t)frame->position).number;
    if (address || places->keys.bytes.count > MOST_KEY_BYTES)
        return address;
    struct source_frame names = {
        .name = code->name,
        .file = code->file,
        .first_line = code->first_line,
        .line = language->line_at(&interpreter->guide, code->lines.items, code->lines.count,
                                  code->first_line, frame->position),
        .qualify = interpreter->has_plain_names ? language->qualify : NULL};
    address = language->is_shim(code->file)
                  ? UNSHOWN_PLACE
                  : add_place(places, (struct place){.language = language, .names = names});
    map_put_number(&code->places, (uint64_t)frame->position, address);
    return address;
}

uint64_t places_address_of_gap(struct places *places, const struct language *language)
{
    AUTO_FREE char *name = easprintf("[%s frames not seen]", language->name);
    struct source_frame names = {.name = name, .file = ""};
    return add_place(places, (struct place){.language = language, .is_gap = true, .names = names});
}

const struct place *places_find(const struct places *places, uint64_t address)
{
    uint64_t index = address - FIRST_ADDRESS;
    return index < places->all.count ? &places->all.items[index] : NULL;
}
