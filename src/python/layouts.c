#include "python/layouts.h"

#include <stdint.h>
#include <string.h>

#define OBJECTS .type = 8, .size = 16, .type_name = 24, .bytes = 32, .text_state = 32

/* CPython keeps these the same in all releases of a version, and on all 64-bit CPUs. */
static const struct python_layout fixed_layouts[] = {
    {.minor = 10,
     .first_interpreter = 32,
     .next_interpreter = 0,
     .first_state = 8,
     .gil_holder = 360,
     .gil_locked = 368,
     .next_state = 8,
     .pthread = 176,
     .state_cframe = 48,
     .state_frame = 24,
     .outer_cframe = 8,
     .outer_frame = 24,
     .frame_code = 32,
     .frame_position = 96,
     .name = 112,
     .file = 104,
     .line_table = 120,
     .first_line = 40,
     .ascii_text = 48,
     .other_text = 72,
     .text_kind_bit = 2,
     OBJECTS},
    {.minor = 11,
     .first_interpreter = 40,
     .next_interpreter = 0,
     .first_state = 16,
     .gil_holder = 368,
     .gil_locked = 376,
     .next_state = 8,
     .pthread = 152,
     .state_cframe = 56,
     .outer_cframe = 16,
     .cframe_frame = 8,
     .outer_frame = 48,
     .frame_code = 32,
     .frame_position = 56,
     .name = 128,
     .file = 112,
     .line_table = 136,
     .first_line = 72,
     .bytecode = 184,
     .ascii_text = 48,
     .other_text = 72,
     .text_kind_bit = 2,
     OBJECTS},
    {.minor = 12,
     .first_interpreter = 40,
     .next_interpreter = 0,
     .first_state = 72,
     .gil_holder = 1048,
     .gil_locked = 1056,
     .next_state = 8,
     .pthread = 136,
     .state_cframe = 56,
     .outer_cframe = 8,
     .cframe_frame = 0,
     .outer_frame = 8,
     .frame_code = 0,
     .frame_position = 56,
     .frame_owner = 70,
     .name = 128,
     .file = 112,
     .line_table = 136,
     .first_line = 68,
     .bytecode = 192,
     .ascii_text = 40,
     .other_text = 56,
     .text_kind_bit = 2,
     OBJECTS},
};

/* From 3.13 on, _PyRuntime starts with a list of offsets. Each member here is the place of its
 * offset in that list, in words. */
static const struct python_layout published_places[] = {
    {.minor = 13,
     .first_interpreter = 5,
     .next_interpreter = 8,
     .first_state = 9,
     .gil_holder = 18,
     .gil_locked = 17,
     .next_state = 21,
     .pthread = 24,
     .tid = 25,
     .state_frame = 23,
     .outer_frame = 29,
     .frame_code = 30,
     .frame_position = 31,
     .frame_owner = 33,
     .type = 45,
     .size = 65,
     .type_name = 47,
     .name = 37,
     .file = 35,
     .line_table = 38,
     .first_line = 39,
     .bytecode = 43,
     .bytes = 66,
     .text_state = 68,
     .ascii_text = 70},
    {.minor = 14,
     .first_interpreter = 5,
     .next_interpreter = 8,
     .first_state = 9,
     .gil_holder = 19,
     .gil_locked = 18,
     .next_state = 24,
     .pthread = 27,
     .tid = 28,
     .state_frame = 26,
     .outer_frame = 32,
     .frame_code = 33,
     .frame_position = 34,
     .frame_owner = 36,
     .frame_bytecode_index = 38,
     .type = 51,
     .size = 75,
     .type_name = 53,
     .name = 42,
     .file = 40,
     .line_table = 43,
     .first_line = 44,
     .bytecode = 48,
     .bytecode_copies = 49,
     .bytes = 76,
     .text_state = 78,
     .ascii_text = 80},
    {.minor = 15,
     .first_interpreter = 5,
     .next_interpreter = 8,
     .first_state = 9,
     .gil_holder = 19,
     .gil_locked = 18,
     .next_state = 24,
     .pthread = 30,
     .tid = 31,
     .state_frame = 26,
     .outer_frame = 40,
     .frame_code = 41,
     .frame_position = 42,
     .frame_owner = 44,
     .frame_bytecode_index = 46,
     .type = 59,
     .size = 87,
     .type_name = 61,
     .name = 50,
     .file = 48,
     .line_table = 51,
     .first_line = 52,
     .bytecode = 56,
     .bytecode_copies = 57,
     .bytes = 88,
     .text_state = 90,
     .ascii_text = 92},
};

enum {
    FIRST_PUBLISHING_MINOR = 13,
    RELEASE_CANDIDATE = 0xc, /* the list may still change in an alpha or a beta */
    UTF8_FORM_BYTES = 16,    /* what a text has more if it is not ASCII */
};

struct published_offsets {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t rest[96];
};

static bool read_published(unsigned minor, const void *runtime, size_t size,
                           struct python_layout *layout)
{
    union {
        struct published_offsets named;
        uint64_t words[sizeof(struct published_offsets) / sizeof(uint64_t)];
    } list;
    if (size < sizeof list)
        return false;
    memcpy(&list, runtime, sizeof list);
    uint64_t version = list.named.version;
    if (memcmp(list.named.cookie, "xdebugpy", sizeof list.named.cookie) != 0 ||
        version >> 16 != (3 << 8 | minor) || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return false;
    __u32 members[sizeof *layout / sizeof(__u32)];
    memcpy(members, &published_places[minor - FIRST_PUBLISHING_MINOR], sizeof members);
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        members[i] = members[i] ? (__u32)list.words[members[i]] : 0;
    memcpy(layout, members, sizeof members);
    layout->minor = minor;
    layout->other_text = layout->ascii_text + UTF8_FORM_BYTES;
    layout->text_kind_bit = list.named.is_free_threaded && minor >= 14 ? 8 : 2;
    return true;
}

bool python_layout_of(unsigned minor, const void *runtime, size_t size,
                      struct python_layout *layout)
{
    if (minor < PYTHON_OLDEST_MINOR || minor > PYTHON_NEWEST_MINOR)
        return false;
    if (minor >= FIRST_PUBLISHING_MINOR)
        return read_published(minor, runtime, size, layout);
    *layout = fixed_layouts[minor - PYTHON_OLDEST_MINOR];
    return true;
}
