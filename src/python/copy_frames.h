/* Finds a thread's state in CPython, and copies its frames. Include a header that has the copier's
 * functions first.
 *
 * The thread may have been halted at any instruction, even while it was linking a frame. So each
 * frame is checked, and the chain must end just where the native stack says. */
#pragma once

#include "python/copy_code.h"

enum {
    MOST_STATES = 8192,
    MOST_STEPS = MOST_STATES + 4 * MOST_INTERPRETED_FRAMES,
    /* A native thread is found in no list, and a full search would cost it too much. A new state is
     * at the head. */
    STATES_OF_BRIEF_SEARCH = 16,
    BRIEF_SEARCHES = 63,
    MOST_STATE_BYTES = 512, /* before 3.12 */
    TAG_BITS = 3,           /* of a reference that a frame holds */
};

COPIER_INLINE bool fail(struct copier *copier)
{
    copier->head.quality = COPY_FAILED;
    return false;
}

COPIER_INLINE struct interpreted_frame *frame_number(struct copier *copier, __u64 index)
{
    COPIER_BOUND(index);
    if (index >= MOST_INTERPRETED_FRAMES)
        return 0;
    /* Otherwise the address is worked out before the check, which Linux 6.1 refuses. */
    COPIER_BOUND(index);
    return &copier->frames[index];
}

COPIER_INLINE bool add_frame(struct copier *copier, __u64 code, __s64 position)
{
    struct interpreted_frame *frame = frame_number(copier, copier->head.count);
    if (!frame) {
        copier->head.quality = COPY_CUT;
        return false;
    }
    *frame = (struct interpreted_frame){.code = code, .position = position};
    copier->head.count++;
    return true;
}

/* Ends the frames of one of the interpreter's loops, which may have none. */
COPIER_INLINE bool add_anchor(struct copier *copier, __u64 anchor)
{
    struct interpreted_frame *last = frame_number(copier, copier->head.count - 1ULL);
    if ((!last || last->anchor) && !add_frame(copier, 0, 0))
        return false;
    last = frame_number(copier, copier->head.count - 1ULL);
    if (last)
        last->anchor = anchor;
    return true;
}

/* Of the frame that has been read, in units of two bytes. It is -1 before the first. */
COPIER_INLINE __s64 position_in(struct copier *copier, const struct recent_code *code)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 at = WORD_AT(copier->frame, layout->frame_position);
    if (layout->minor == 10)
        return (__s32)at;
    __u64 copy = (__u32)BITS_AT(copier->frame, layout->frame_bytecode_index);
    __u64 start = code->address + layout->bytecode;
    if (layout->bytecode_copies && copy && at - start >= 2 * code->size)
        start = read_word(copier, code->bytecode_copies + 8 + 8 * copy);
    return (__s64)(at - start) >> 1;
}

COPIER_INLINE bool add_running_frame(struct copier *copier)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 address = WORD_AT(copier->frame, layout->frame_code) & ~(__u64)TAG_BITS;
    __u32 slot = mix(0, address) % RECENT_CODES;
    struct recent_code *code = &copier->recent[slot];
    if (code->address != address) {
        code->address = address;
        identify_code(copier, slot);
    }
    __s64 position = code->key ? position_in(copier, code) : -2;
    if (position < -1 || (layout->bytecode && position >= (__s64)code->size))
        return fail(copier);
    return add_frame(copier, code->key, position);
}

/* Before 3.12, a loop's frames are told by its _PyCFrame alone. */
COPIER_INLINE void enter_cframe(struct copier *copier, __u64 cframe)
{
    const struct python_layout *layout = python_layout(copier);
    /* The outermost belongs to no loop. It lies in the state, and 3.10 leaves its link unset. */
    bool is_root = cframe - copier->cursors[CURSOR_OWN_STATE] < MOST_STATE_BYTES;
    __u64 outer = is_root ? 0 : read_word(copier, cframe + layout->outer_cframe);
    copier->cursors[CURSOR_CFRAME] = outer ? cframe : 0;
    if (outer && layout->minor == 11)
        copier->cursors[CURSOR_AFTER_CFRAME] = read_word(copier, outer + layout->cframe_frame);
}

COPIER_INLINE bool leave_cframe(struct copier *copier)
{
    __u64 cframe = copier->cursors[CURSOR_CFRAME];
    if (!cframe)
        return fail(copier);
    enter_cframe(copier, read_word(copier, cframe + python_layout(copier)->outer_cframe));
    return add_anchor(copier, cframe);
}

COPIER_INLINE __u64 bytes_of_frame(const struct python_layout *layout)
{
    return layout->frame_owner ? layout->frame_owner + 1ULL : layout->frame_position + 8ULL;
}

/* A state that has no frames may be one that was freed, so the search then goes on. */
COPIER_INLINE void leave_state(struct copier *copier)
{
    __u64 state = copier->cursors[CURSOR_OWN_STATE];
    copier->cursors[CURSOR_OWN_STATE] = 0;
    /* 3.10 pairs the two by their order alone. One may be left over because greenlet has added it,
     * or because a loop has just begun. */
    __u64 cframe = copier->cursors[CURSOR_CFRAME];
    if (cframe && python_layout(copier)->minor == 10 && add_frame(copier, 0, FOREIGN_ANCHOR))
        add_anchor(copier, cframe);
    if (copier->head.count == copier->cursors[CURSOR_COUNT_BEFORE])
        return;
    copier->head.thread_token = read_word(copier, state + python_layout(copier)->pthread);
    copier->cursors[CURSOR_STATE] = 0;
    if (!copier->cursors[CURSOR_INTERPRETER])
        copier->hint.state = state;
}

COPIER_STEP(copy_frame)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 frame = copier->cursors[CURSOR_FRAME];
    if (!copier_read(copier, copier->frame, sizeof copier->frame, frame, bytes_of_frame(layout)))
        return fail(copier);
    __u64 outer = WORD_AT(copier->frame, layout->outer_frame);
    copier->cursors[CURSOR_FRAME] = outer;
    if (layout->frame_owner &&
        (__u8)BITS_AT(copier->frame, layout->frame_owner) >= PYTHON_FIRST_ENTRY_OWNER) {
        bool is_base = layout->minor >= 15 && !outer; /* which lies in the thread's state */
        return is_base || add_anchor(copier, frame);
    }
    if (!add_running_frame(copier))
        return false;
    bool ends_loop = layout->minor == 10 ||
                     (layout->minor == 11 && outer == copier->cursors[CURSOR_AFTER_CFRAME]);
    return !ends_loop || leave_cframe(copier);
}

/* The ids in a state are stale after a fork in some releases, and 3.10 has none of the kernel's. */
COPIER_INLINE bool is_own_state(struct copier *copier, __u64 state)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 sign = read_word(copier, state + (layout->tid ?: layout->state_cframe));
    if (layout->tid)
        return sign && sign == copier->tid;
    return sign >= copier->stack_start && sign < copier->stack_end;
}

COPIER_INLINE void enter_state(struct copier *copier, __u64 state)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 cframe = layout->state_cframe ? read_word(copier, state + layout->state_cframe) : 0;
    copier->cursors[CURSOR_OWN_STATE] = state;
    copier->cursors[CURSOR_COUNT_BEFORE] = copier->head.count;
    if (layout->minor < 12)
        enter_cframe(copier, cframe);
    copier->cursors[CURSOR_FRAME] = read_word(
        copier, layout->state_frame ? state + layout->state_frame : cframe + layout->cframe_frame);
}

COPIER_STEP(try_next_state)
{
    __u64 *cursors = copier->cursors;
    __u64 state = cursors[CURSOR_HINT] ?: cursors[CURSOR_STATE];
    if (cursors[CURSOR_HINT])
        cursors[CURSOR_HINT] = 0;
    else if (--cursors[CURSOR_STATES_LEFT])
        cursors[CURSOR_STATE] = read_word(copier, state + python_layout(copier)->next_state);
    else
        cursors[CURSOR_STATE] = 0;
    if (is_own_state(copier, state))
        enter_state(copier, state);
    return true;
}

/* The newest comes first, and a thread that is in two has entered that one last. The hint is for
 * the main one. */
COPIER_INLINE bool enter_next_interpreter(struct copier *copier)
{
    const struct python_layout *layout = python_layout(copier);
    __u64 *cursors = copier->cursors;
    __u64 interpreter = cursors[CURSOR_INTERPRETER];
    if (!interpreter)
        return false;
    cursors[CURSOR_INTERPRETER] = read_word(copier, interpreter + layout->next_interpreter);
    cursors[CURSOR_STATE] = read_word(copier, interpreter + layout->first_state);
    cursors[CURSOR_HINT] = cursors[CURSOR_INTERPRETER] ? 0 : copier->hint.state;
    cursors[CURSOR_STATES_LEFT] =
        copier->hint.brief_searches ? STATES_OF_BRIEF_SEARCH : MOST_STATES;
    return true;
}

/* Brent's method. Without it, a list that leads in a circle would take every step that is allowed,
 * and so milliseconds of the program's time at each sample. */
COPIER_INLINE bool has_come_round(struct copier *copier, __u32 step)
{
    __u64 *cursors = copier->cursors;
    __u64 place =
        mix(mix(mix(0, cursors[CURSOR_INTERPRETER]), cursors[CURSOR_HINT]), cursors[CURSOR_STATE]);
    place = mix(place, cursors[CURSOR_FRAME]) | 1;
    if (place == cursors[CURSOR_MILESTONE])
        return true;
    if (!(step & (step + 1)))
        cursors[CURSOR_MILESTONE] = place;
    return false;
}

COPIER_STEP(go_on)
{
    if (index + 1 == MOST_STEPS || has_come_round(copier, index))
        return fail(copier);
    if (copier->cursors[CURSOR_FRAME])
        return copy_frame(copier, index);
    if (copier->cursors[CURSOR_OWN_STATE])
        leave_state(copier);
    if (copier->cursors[CURSOR_STATE])
        return try_next_state(copier, index);
    return enter_next_interpreter(copier);
}

COPIER_INLINE void python_copy_frames(struct copier *copier)
{
    for (unsigned i = 0; i < RECENT_CODES; i++)
        copier->recent[i].address = copier->recent[i].key = 0;
    __builtin_memset(copier->cursors, 0, sizeof copier->cursors);
    copier->cursors[CURSOR_INTERPRETER] =
        read_word(copier, copier->guide.address + python_layout(copier)->first_interpreter);
    copier_loop(MOST_STEPS, go_on, copier);
    __u32 *brief_searches = &copier->hint.brief_searches;
    if (copier->head.count || copier->head.quality != COPY_SOUND)
        *brief_searches = 0;
    else
        *brief_searches = *brief_searches ? *brief_searches - 1 : BRIEF_SEARCHES;
}
