/* What is copied of an interpreter's frames at the moment of a sample. sprof and its BPF program
 * share these types, and run the same code to fill them in. */
#pragma once

#include <linux/types.h>

enum {
    MOST_INTERPRETED_FRAMES = 1280, /* of a deeper stack, the outer ones are left out */
    CODE_PIECE_BYTES = 4096,
    MOST_CODE_PIECES = 256, /* of one part */
    GUIDE_WORDS = 37,
    RECENT_CODES = 16,
};

/* How to read one process's interpreter. */
struct interpreter_guide {
    __u64 address; /* of its global state */
    __u32 language;
    __u32 words[GUIDE_WORDS]; /* the language's own */
};

enum language_id {
    LANGUAGE_PYTHON = 1,
};

struct interpreted_frame {
    __u64 code; /* the key of its function's code; 0 if this is only an anchor */
    /* Unless 0: an address in the native frame that runs this frame, and those inside it since the
     * last that had an anchor. */
    __u64 anchor;
    __s64 position; /* in the code */
};

enum {
    /* The position of an anchor with no frames that must lie outside the interpreter's code. If it
     * does not, the other anchors are paired with the wrong frames. */
    FOREIGN_ANCHOR = -1
};

enum copy_quality {
    COPY_SOUND,
    COPY_CUT,
    COPY_FAILED, /* the frames were being changed, or could not be read */
};

struct interpreted_head {
    __u64 thread_token; /* the interpreter's own name for the thread; or 0 */
    __u32 quality;
    __u32 count; /* of the frames, of which the innermost comes first */
};

enum code_part {
    CODE_NAME,
    CODE_FILE,
    CODE_LINES, /* a table that only the language can read; it comes last */
    CODE_PART_COUNT
};

/* Code may be freed long before sprof reads the sample, so its description is copied too, once. A
 * key is a hash of that description, and so is not shared by other code at the same address. */
struct code_piece {
    __u64 code;
    __s32 first_line;
    __u32 offset, size; /* within the part */
    __u8 part;
    __u8 character_bytes; /* of a name or file: 1, 2 or 4, each a code point */
    __u8 is_last;
};

/* What a copy leaves for the thread's next. A zeroed one is empty, and a wrong one does no harm. */
struct thread_hint {
    __u64 state;          /* the interpreter's, for the thread */
    __u32 brief_searches; /* that are left before the next full one */
};

/* The work on one copy. Whoever starts it sets the first group, and zeroes `head`. */
struct copier {
    struct interpreter_guide guide;
    __u64 stack_start, stack_end; /* the part of the native stack that is in use */
    __u32 tid;                    /* in the thread's own PID namespace */
    struct thread_hint hint;

    /* The language's own. They are not on the stack, of which a BPF program has little. */
    __u64 cursors[12];
    __u64 frame[16], code[32], object[16];
    struct recent_code {
        __u64 address, key, size, bytecode_copies;
    } recent[RECENT_CODES];
    struct code_piece piece;

    __u64 room[3]; /* for the head of a record that ends with the rest */
    struct interpreted_head head;
    struct interpreted_frame frames[MOST_INTERPRETED_FRAMES];
};
