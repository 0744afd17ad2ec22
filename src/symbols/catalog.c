#include "symbols/catalog.h"

#include "base/source_file.h"

uint32_t catalog_function(struct catalog *catalog, uint32_t module,
                          const struct function_name *name, uint32_t file, unsigned line)
{
    struct spr_writer *writer = catalog->builder.writer;
    return SPR_BUILD(&catalog->builder, SPR_FUNCTION, function, .module = module,
                     .name = spr_write_string(writer, name->brief),
                     .full_name = spr_write_string(writer, name->full), .file = file, .line = line);
}

uint32_t catalog_source(struct catalog *catalog, const char *path, time_t built)
{
    uint32_t id = spr_write_string(catalog->builder.writer, path);
    if (*path != '/' || map_get(&catalog->sources, id).number)
        return id;
    map_put_number(&catalog->sources, id, 1);
    struct source_file file = source_file_read(path);
    if (file.text)
        SPR_WRITE(catalog->builder.writer, SPR_SOURCE, source, .file = id, .size = file.size,
                  .checksum = file.checksum, .is_newer = file.modified > built);
    free(file.text);
    return id;
}

uint32_t catalog_site(struct catalog *catalog, struct spr_site site)
{
    return spr_build(&catalog->builder, &(struct spr_record){SPR_SITE, .site = site}, NULL);
}

void catalog_deinit(struct catalog *catalog)
{
    spr_builder_deinit(&catalog->builder);
    map_deinit(&catalog->sources);
}
