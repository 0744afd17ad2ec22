#include "interpreters/codes.h"

#include <unistr.h>

enum {
    MOST_YOUNG_BYTES = 16 << 20,
    UPKEEP_BYTES = 256, /* of each piece, with its share of the places */
};

static void forget_all(struct map *descriptions)
{
    for (size_t i = 0; i < descriptions->capacity; i++) {
        struct code_description *code = descriptions->entries[i].value.pointer;
        if (!code)
            continue;
        free(code->name);
        free(code->file);
        vec_deinit(&code->lines);
        map_deinit(&code->places);
        free(code);
    }
    map_deinit(descriptions);
}

void codes_deinit(struct codes *codes)
{
    forget_all(&codes->young);
    forget_all(&codes->old);
}

static struct code_description *find_and_renew(struct codes *codes, uint64_t key)
{
    struct code_description *code = map_get(&codes->young, key).pointer;
    if (code)
        return code;
    code = map_get(&codes->old, key).pointer;
    if (code) {
        map_remove(&codes->old, key);
        map_put_pointer(&codes->young, key, code);
    }
    return code;
}

struct code_description *codes_find(struct codes *codes, uint64_t key)
{
    struct code_description *code = find_and_renew(codes, key);
    return code && code->is_whole ? code : NULL;
}

/* U+DC80 to U+DCFF stand for the bytes of a path that were no UTF-8. */
static char *text_of(const struct code_piece *piece, const uint8_t *bytes)
{
    size_t width = piece->character_bytes;
    uint8_t *text = ecalloc(piece->size / width + 1, sizeof(ucs4_t));
    size_t length = 0;
    for (size_t at = 0; at + width <= piece->size; at += width) {
        ucs4_t character = 0;
        memcpy(&character, bytes + at, width);
        int size = u8_uctomb(text + length, character, sizeof character);
        if (size < 0)
            text[length] = (uint8_t)character;
        length += size < 0 ? 1 : (size_t)size;
    }
    return ereallocarray(text, length + 1, 1);
}

static void age(struct codes *codes)
{
    forget_all(&codes->old);
    *codes = (struct codes){.old = codes->young};
}

void codes_add_piece(struct codes *codes, const struct code_piece *piece, const uint8_t *bytes)
{
    if (codes->young_bytes > MOST_YOUNG_BYTES)
        age(codes);
    struct code_description *code = find_and_renew(codes, piece->code);
    if (!code) {
        code = ecalloc(1, sizeof *code);
        code->first_line = piece->first_line > 0 ? (unsigned)piece->first_line : 0;
        map_put_pointer(&codes->young, piece->code, code);
    }
    codes->young_bytes += piece->size + UPKEEP_BYTES;
    if (piece->part == CODE_NAME && !code->name)
        code->name = text_of(piece, bytes);
    if (piece->part == CODE_FILE && !code->file)
        code->file = text_of(piece, bytes);
    if (piece->part == CODE_LINES && piece->offset == code->lines.count)
        vec_append(&code->lines, bytes, piece->size);
    if (piece->is_last && piece->offset + piece->size == code->lines.count)
        code->is_whole = code->name && code->file;
}
