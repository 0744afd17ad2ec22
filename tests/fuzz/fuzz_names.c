/* Any bytes as an ELF file with DWARF, in which addresses are then named. */
#include "fuzz.h"
#include "image.h"

#include "symbols/resolver.h"

enum {
    ADDRESSES = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = image_open(data, size);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    GElf_Shdr text;
    if (!elf_file_init(&file, fd) || !elf_find_section(file.elf, ".text", &text))
        return 0;
    struct catalog catalog = {.builder.writer = spr_writer_create(-1, SPR_VERSION_OF_TIME)};
    struct resolver *resolver =
        resolver_create(&catalog, 1, &file, (struct debug_search){.path = "image"});
    for (uint64_t i = 0; i < ADDRESSES; i++)
        if (!resolver_site(resolver, text.sh_addr + text.sh_size / ADDRESSES * i))
            abort();
    resolver_destroy(resolver);
    spr_writer_finish(catalog.builder.writer);
    catalog_deinit(&catalog);
    return 0;
}
