#include "symbols/source_names.h"

#include <limits.h>

#include "base/source_file.h"

static char *full_name_of(const struct source_frame *frame)
{
    AUTO_FREE char *source =
        frame->qualify && *frame->file == '/' ? source_file_read(frame->file).text : NULL;
    return source ? frame->qualify(source, frame->name, frame->first_line) : estrdup(frame->name);
}

uint32_t source_names_site(struct source_names *names, struct catalog *catalog, uint32_t module,
                           const struct source_frame *frame)
{
    uint32_t file = catalog_source(catalog, frame->file, LONG_MAX);
    const uint64_t facts[] = {module, file, frame->first_line,
                              hash_bytes(frame->name, strlen(frame->name))};
    uint64_t key = hash_bytes(facts, sizeof facts);
    uint32_t function = (uint32_t)map_get(&names->functions, key).number;
    if (!function) {
        CLEANUP(function_name_deinit) struct function_name name = {.brief = full_name_of(frame)};
        function = catalog_function(catalog, module, &name, file, frame->first_line);
        map_put_number(&names->functions, key, function);
    }
    return catalog_site(catalog,
                        (struct spr_site){.function = function, .file = file, .line = frame->line});
}

void source_names_deinit(struct source_names *names)
{
    map_deinit(&names->functions);
}
