#include "symbols/kernel_names.h"

static uint32_t id_of_module(struct kernel_names *names, struct spr_writer *writer,
                             const char *name)
{
    AUTO_FREE char *path = easprintf(KERNEL_MODULE_PATH "/%s", name);
    uint32_t string = spr_write_string(writer, path);
    uint32_t id = (uint32_t)map_get(&names->module_ids, string).number;
    if (!id) {
        id = SPR_WRITE(writer, SPR_MODULE, module, .path = string);
        map_put_number(&names->module_ids, string, id);
    }
    return id;
}

static uint32_t write_site(struct kernel_names *names, struct catalog *catalog, uint32_t module,
                           struct kernel_symbol symbol)
{
    if (*symbol.module)
        module = id_of_module(names, catalog->builder.writer, symbol.module);
    struct function_name name =
        function_name_from_symbol(symbol.name ? symbol.name : "[unknown]", DIALECT_COMMON);
    uint32_t function = catalog_function(catalog, module, &name, 0, 0);
    function_name_deinit(&name);
    return catalog_site(catalog, (struct spr_site){.function = function});
}

uint32_t kernel_site_of_address(struct kernel_names *names, struct catalog *catalog,
                                uint32_t module, uint64_t address)
{
    if (!names->table.names.count) {
        AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
        kallsyms_read(&names->table, file);
    }
    return write_site(names, catalog, module, kallsyms_find(&names->table, address));
}

uint32_t kernel_site_of_text(struct kernel_names *names, struct catalog *catalog, uint32_t module,
                             const char *text)
{
    /* Where the kernel has no name it prints the address, which must not be kept. */
    const char *plus = strchr(text, '+');
    const char *bracket = strchr(text, '[');
    AUTO_FREE char *name = plus ? estrndup(text, (size_t)(plus - text)) : NULL;
    AUTO_FREE char *owner = bracket ? estrndup(bracket + 1, strcspn(bracket + 1, " ]")) : NULL;
    return write_site(names, catalog, module, (struct kernel_symbol){name, owner ? owner : ""});
}

void kernel_names_end_file(struct kernel_names *names)
{
    map_deinit(&names->module_ids);
}

void kernel_names_deinit(struct kernel_names *names)
{
    kernel_names_end_file(names);
    kallsyms_deinit(&names->table);
}
