#include "symbols/catalog.h"

#include "base/source_file.h"

uint32_t catalog_function_record(struct catalog *catalog, struct spr_function function)
{
    bool added;
    uint32_t id = intern(&catalog->functions, &function, sizeof function, &added);
    return added ? spr_write(catalog->writer,
                             &(struct spr_record){SPR_FUNCTION, .function = function})
                 : id;
}

uint32_t catalog_function(struct catalog *catalog, uint32_t module,
                          const struct function_name *name, uint32_t file, unsigned line)
{
    struct spr_function function = {.module = module,
                                    .name = spr_write_string(catalog->writer, name->brief),
                                    .full_name = spr_write_string(catalog->writer, name->full),
                                    .file = file,
                                    .line = line};
    return catalog_function_record(catalog, function);
}

uint32_t catalog_source(struct catalog *catalog, const char *path, time_t built)
{
    uint32_t id = spr_write_string(catalog->writer, path);
    bool added;
    intern(&catalog->sources, &id, sizeof id, &added);
    struct source_file file =
        added && *path == '/' ? source_file_read(path) : (struct source_file){0};
    if (file.text)
        SPR_WRITE(catalog->writer, SPR_SOURCE, source, id, file.size, file.checksum,
                  file.modified > built);
    free(file.text);
    return id;
}

uint32_t catalog_site(struct catalog *catalog, struct spr_site site)
{
    bool added;
    uint32_t id = intern(&catalog->sites, &site, sizeof site, &added);
    return added ? spr_write(catalog->writer, &(struct spr_record){.type = SPR_SITE, .site = site})
                 : id;
}

void catalog_deinit(struct catalog *catalog)
{
    intern_deinit(&catalog->functions);
    intern_deinit(&catalog->sites);
    intern_deinit(&catalog->sources);
}
