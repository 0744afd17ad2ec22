#include "symbols/v8_positions.h"

#include "base/intern.h"
#include "base/text.h"

enum {
    MOST_KNOWN = 2 << 20
};

/* `owner` is a function or a script. Line 0 stands for the function itself. */
static uint64_t key_of(uint64_t owner, uint32_t line, uint32_t column)
{
    const uint64_t facts[] = {owner, line, column};
    return hash_bytes(facts, sizeof facts);
}

static bool knows(const struct v8_positions *positions, uint64_t key)
{
    return map_get(&positions->known, key).number;
}

void v8_positions_add_code(struct v8_positions *positions, const struct v8_name *name,
                           uint32_t script)
{
    if (text_starts_with(name->script, "node:"))
        return;
    positions->first_script = positions->first_script ?: script;
    positions->has_many_scripts |= script != positions->first_script;
}

void v8_positions_add(struct v8_positions *positions, const struct v8_name *name, uint32_t script,
                      uint32_t line, uint32_t column)
{
    if (positions->known.count > MOST_KNOWN)
        return;
    map_put_number(&positions->known, key_of(name->function, 0, 0), 1);
    map_put_number(&positions->known, key_of(name->function, line, column), 1);
    if (script == positions->first_script)
        map_put_number(&positions->known, key_of(script, line, column), 1);
}

bool v8_positions_vouch(const struct v8_positions *positions, const struct v8_name *name,
                        uint32_t script, uint32_t line, uint32_t column)
{
    if ((line == name->line && column == name->column) ||
        knows(positions, key_of(name->function, line, column)))
        return true;
    if (positions->has_many_scripts || script != positions->first_script)
        return false;
    /* V8 makes baseline code in batches, which a small program may never fill. */
    bool has_baseline = knows(positions, key_of(name->function, 0, 0));
    return !has_baseline || knows(positions, key_of(script, line, column));
}

void v8_positions_deinit(struct v8_positions *positions)
{
    map_deinit(&positions->known);
}
