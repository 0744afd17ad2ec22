/* Gives a code object its key, and sends its description if that is new. Include a header that has
 * the copier's functions first. This compiles for BPF too, so each loop has a fixed bound and each
 * index a mask. */
#pragma once

#include "python/layout.h"

enum python_cursor {
    /* What is to be read next, or 0 */
    CURSOR_INTERPRETER,
    CURSOR_HINT,
    CURSOR_STATE,
    CURSOR_FRAME,
    CURSOR_STATES_LEFT,
    CURSOR_MILESTONE, /* a hash of the first four, as they were at an earlier step */
    /* Of the state whose frames are being copied */
    CURSOR_OWN_STATE,
    CURSOR_COUNT_BEFORE,
    CURSOR_CFRAME,
    CURSOR_AFTER_CFRAME, /* the frame that follows those of that loop */
    /* Of the object that was opened last */
    CURSOR_DATA,
    CURSOR_DATA_BYTES,
};

COPIER_INLINE const struct python_layout *python_layout(const struct copier *copier)
{
    return (const struct python_layout *)copier->guide.words;
}

/* These take a field from an object that has been read into an array of words. */
#define WORD_AT(words, offset) ((words)[(offset) / 8 & (sizeof(words) / 8 - 1)])
#define BITS_AT(words, offset) (WORD_AT(words, offset) >> (offset) % 8 * 8)

/* 0 if it cannot be read. */
COPIER_INLINE __u64 read_word(struct copier *copier, __u64 address)
{
    __u64 word;
    return copier_read(copier, &word, sizeof word, address, sizeof word) ? word : 0;
}

COPIER_INLINE __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* These two find an object's data, and give the size of each item in it; or 0. */
COPIER_INLINE __u32 open_text(struct copier *copier, __u64 address)
{
    const struct python_layout *layout = python_layout(copier);
    if (!copier_read(copier, copier->object, sizeof copier->object, address,
                     layout->text_state + 8ULL))
        return 0;
    __u64 state = BITS_AT(copier->object, layout->text_state) >> (layout->text_kind_bit & 31);
    __u32 width = state & 7;
    bool is_compact = state & 8;
    bool is_ascii = state & 16;
    __u64 data = address + (is_compact && is_ascii ? layout->ascii_text : layout->other_text);
    copier->cursors[CURSOR_DATA] = is_compact ? data : read_word(copier, data);
    copier->cursors[CURSOR_DATA_BYTES] = WORD_AT(copier->object, layout->size) * width;
    return width & (width - 1) ? 0 : width;
}

COPIER_INLINE __u32 open_bytes(struct copier *copier, __u64 address)
{
    const struct python_layout *layout = python_layout(copier);
    copier->cursors[CURSOR_DATA] = address + layout->bytes;
    return copier_read(copier, &copier->cursors[CURSOR_DATA_BYTES], 8, address + layout->size, 8);
}

/* Of the code object that has been read. */
COPIER_INLINE __u32 open_part(struct copier *copier, __u32 part)
{
    const struct python_layout *layout = python_layout(copier);
    if (part == CODE_LINES)
        return open_bytes(copier, WORD_AT(copier->code, layout->line_table));
    return open_text(copier,
                     WORD_AT(copier->code, part == CODE_NAME ? layout->name : layout->file));
}

/* Objects that are freed and made again mostly get the same addresses, so the key must hold their
 * contents. The end of a name or path is what tells it from others. */
COPIER_STEP(hash_part)
{
    if (!open_part(copier, index))
        return false;
    __u64 size = copier->cursors[CURSOR_DATA_BYTES];
    __u64 end = copier->cursors[CURSOR_DATA] + size;
    __u64 tail = size < sizeof copier->object ? size : sizeof copier->object;
    __builtin_memset(copier->object, 0, sizeof copier->object);
    if (!copier_read(copier, copier->object, sizeof copier->object, end - tail, tail))
        return false;
    __u64 hash = copier->piece.code;
    for (unsigned i = 0; i < sizeof copier->object / 8; i++)
        hash = mix(hash, copier->object[i]);
    copier->piece.code = mix(hash, end) | 1;
    return true;
}

/* A name or a file has one piece, which cuts a longer one. */
COPIER_STEP(send_next_piece)
{
    struct code_piece *piece = &copier->piece;
    piece->part = index < CODE_LINES ? (__u8)index : CODE_LINES;
    piece->offset = (index - piece->part) * CODE_PIECE_BYTES;
    piece->character_bytes = (__u8)open_part(copier, piece->part);
    __u64 left = copier->cursors[CURSOR_DATA_BYTES] - piece->offset;
    piece->size = left < CODE_PIECE_BYTES ? (__u32)left : CODE_PIECE_BYTES;
    piece->is_last = piece->part == CODE_LINES && left <= CODE_PIECE_BYTES;
    if (piece->character_bytes &&
        copier_send_piece(copier, copier->cursors[CURSOR_DATA] + piece->offset))
        return !piece->is_last;
    piece->is_last = false;
    return false;
}

COPIER_INLINE bool is_code(struct copier *copier)
{
    const struct python_layout *layout = python_layout(copier);
    const __u64 code = 'c' | 'o' << 8 | 'd' << 16 | 'e' << 24;
    __u64 name = 0;
    __u64 name_at = read_word(copier, WORD_AT(copier->code, layout->type) + layout->type_name);
    return copier_read(copier, &name, sizeof name, name_at, sizeof "code") && name == code;
}

COPIER_INLINE bool send_description(struct copier *copier)
{
    copier->piece.is_last = false;
    if (is_code(copier))
        copier_loop(CODE_LINES + MOST_CODE_PIECES, send_next_piece, copier);
    return copier->piece.is_last;
}

/* Fills in one of the recent codes, whose key stays 0 if the object is no code or cannot be read.
 */
COPIER_STEP(identify_code)
{
    const struct python_layout *layout = python_layout(copier);
    struct recent_code *code = &copier->recent[index % RECENT_CODES];
    code->key = 0;
    if (!copier_read(copier, copier->code, sizeof copier->code, code->address,
                     layout->bytecode ?: layout->line_table + 8ULL))
        return false;
    copier->piece.first_line = (__s32)BITS_AT(copier->code, layout->first_line);
    copier->piece.code = mix(mix(code->address, WORD_AT(copier->code, layout->type)),
                             (__u32)copier->piece.first_line);
    if (!hash_part(copier, CODE_NAME) || !hash_part(copier, CODE_FILE) ||
        !hash_part(copier, CODE_LINES))
        return false;
    __u64 key = copier->piece.code;
    if (!copier_knows_code(copier, key) && !send_description(copier))
        return false;
    code->key = key;
    code->size = WORD_AT(copier->code, layout->size);
    code->bytecode_copies = WORD_AT(copier->code, layout->bytecode_copies);
    return true;
}
