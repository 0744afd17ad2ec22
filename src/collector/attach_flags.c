#include "collector/attach_flags.h"

#include <fcntl.h>

#include "target/memory_image.h"
#include "unwind/table.h"
#include "wire/request.h"

static void set_flag_at(pid_t pid, uint64_t address)
{
    struct attach_flag flag;
    if (memory_read(pid, address, &flag, sizeof flag) != sizeof flag ||
        flag.magic != ATTACH_FLAG_MAGIC)
        return;
    AUTO_FREE char *path = easprintf("/proc/%d/mem", pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    (void)!pwrite(fd, &(uint32_t){ATTACH_FLAG_SET}, sizeof(uint32_t), (off_t)(uintptr_t)flag.word);
}

void attach_flags_set(struct tasks *tasks)
{
    vec_each(process, &tasks->processes) {
        struct address_space space = {0};
        address_space_refresh(&space, &tasks->modules, (*process)->pid);
        vec_each(mapping, &space.mappings) {
            GElf_Shdr section;
            if (mapping->region.table &&
                elf_find_section(unwind_table_file(mapping->region.table)->elf, ATTACH_FLAG_SECTION,
                                 &section))
                set_flag_at((*process)->pid, mapping->region.bias + section.sh_addr);
        }
        address_space_clear(&space);
    }
}
