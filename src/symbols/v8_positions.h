/* V8 gives the position of inlined code under the script of its caller, even if it is from another.
 * Baseline code has nothing inlined, so its positions tell which ones are a function's own. */
#pragma once

#include "base/map.h"
#include "symbols/v8_names.h"

/* A zeroed one is empty. */
struct v8_positions {
    struct map known;
    uint32_t first_script; /* of the program's own, as opposed to node's */
    bool has_many_scripts;
};

/* `script` is a number other than 0 for the name's script. Call this one first for each code. */
void v8_positions_add_code(struct v8_positions *positions, const struct v8_name *name,
                           uint32_t script);

/* For each position of baseline code. */
void v8_positions_add(struct v8_positions *positions, const struct v8_name *name, uint32_t script,
                      uint32_t line, uint32_t column);

/* Whether a position of optimized code lies in the script of its name. */
bool v8_positions_vouch(const struct v8_positions *positions, const struct v8_name *name,
                        uint32_t script, uint32_t line, uint32_t column);

void v8_positions_deinit(struct v8_positions *positions);
