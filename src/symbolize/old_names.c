#include "symbolize/old_names.h"

#include "base/text.h"
#include "symbols/diagnosis.h"

bool module_is_native(const struct profile *profile, uint64_t module)
{
    const char *path = profile_text(profile, profile->modules.items[module].path);
    return module && !module_is_kernel(path) && !text_equal(path, JIT_MODULE_PATH) &&
           !text_equal(path, PYTHON_MODULE_PATH);
}

uint32_t recorded_site(const struct profile *profile, uint32_t frame)
{
    uint32_t site = profile->frames.items[frame].site;
    return site <= profile->reader.counts[SPR_SITE] ? site : 0;
}

static const struct spr_function *function_at(const struct profile *profile, uint32_t site)
{
    return &profile->functions.items[profile->sites.items[site].function];
}

bool recorded_as_gate(const struct profile *profile, uint32_t frame)
{
    return function_at(profile, recorded_site(profile, frame))->flags & SPR_PART_OF_CALLER;
}

/* As in "app+0x1040" and "app@plt". */
static bool is_named_after_module(const struct profile *profile,
                                  const struct spr_function *function)
{
    const char *module =
        path_name(profile_text(profile, profile->modules.items[function->module].path));
    const char *name = profile_text(profile, function->name);
    if (!text_starts_with(name, module))
        return false;
    name += strlen(module);
    return text_starts_with(name, "+0x") || text_equal(name, "@plt");
}

enum detail recorded_detail(const struct profile *profile, uint32_t frame)
{
    uint32_t id = recorded_site(profile, frame);
    if (!id)
        return DETAIL_NONE;
    for (uint32_t at = id; at; at = profile->sites.items[at].inlined_at)
        if (text_equal(profile_text(profile, function_at(profile, at)->name), UNNAMED_INLINED_CALL))
            return DETAIL_SOME_CALLS;
    const struct site *site = &profile->sites.items[id];
    const struct spr_function *function = function_at(profile, id);
    if (site->inlined_at || function->file)
        return DETAIL_ALL;
    if (is_named_after_module(profile, function))
        return DETAIL_ADDRESS;
    return site->line ? DETAIL_LINE : DETAIL_SYMBOL;
}

char *recorded_lock_place(const struct profile *profile, uint32_t lock, uint64_t *address)
{
    const char *name = profile_text(profile, profile->locks.locks.items[lock].name);
    const char *plus = strrchr(name, '+');
    if (*name != '[' || !plus)
        return NULL;
    char *end;
    *address = strtoull(plus + 1, &end, 16);
    return text_equal(end, "]") ? estrndup(name + 1, (size_t)(plus - name - 1)) : NULL;
}

bool note_is_on_names(const struct profile *profile, const struct spr_note *note)
{
    const char *text = profile_text(profile, note->text);
    if (note->module)
        return module_is_native(profile, note->module);
    return strstr(text, STALE_FILE_WORDS) || text_starts_with(text, NOT_FETCHED_WORDS);
}

char *note_stale_module(const char *text)
{
    const char *words = strstr(text, STALE_FILE_WORDS);
    if (!words)
        return NULL;
    const char *name = words + strlen(STALE_FILE_WORDS);
    const char *end = strstr(name, ", so there are no ");
    return end ? estrndup(name, (size_t)(end - name)) : estrdup(name);
}
