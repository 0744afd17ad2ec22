#include "guest/bell.h"

#include <fcntl.h>

#include "target/memory_image.h"
#include "unwind/table.h"
#include "wire/request.h"

static void ring_at(pid_t pid, uint64_t address)
{
    struct bell bell;
    if (memory_read(pid, address, &bell, sizeof bell) != sizeof bell || bell.magic != BELL_MAGIC)
        return;
    AUTO_FREE char *path = easprintf("/proc/%d/mem", pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    (void)!pwrite(fd, &(uint32_t){BELL_RUNG}, sizeof(uint32_t), (off_t)(uintptr_t)bell.gate);
}

void bell_ring_all(struct tasks *tasks)
{
    vec_each(process, &tasks->processes) {
        struct address_space space = {0};
        address_space_refresh(&space, &tasks->modules, (*process)->pid);
        vec_each(mapping, &space.mappings) {
            GElf_Shdr section;
            if (mapping->region.table &&
                elf_find_section(unwind_table_file(mapping->region.table)->elf, BELL_SECTION,
                                 &section))
                ring_at((*process)->pid, mapping->region.bias + section.sh_addr);
        }
        address_space_clear(&space);
    }
}
