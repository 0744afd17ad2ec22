#include "target/moved_code.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "target/mapped_file.h"
#include "target/maps_file.h"
#include "target/memory_image.h"

enum {
    MOST_NEIGHBOURS = 4, /* on each side; an image has few segments */
    COMPARED_BYTES = 256,
};

struct search {
    struct module_cache *cache;
    pid_t tid;
    const struct mapped_code *code;
    uint64_t bias;
};

/* The executable segment that the code would be a part of, under the search's bias. */
static bool find_text(const struct search *search, const union elf_head *head, Elf64_Phdr *text)
{
    for (size_t i = 0; elf_head_next(head, PT_LOAD, &i, text);) {
        uint64_t start = search->bias + text->p_vaddr;
        if ((text->p_flags & PF_X) && start < search->code->end &&
            search->code->start < start + text->p_filesz)
            return true;
    }
    return false;
}

/* Breakpoints and patches change a few bytes. Memory that is still empty is about to be filled. */
static bool contradicts_file(const struct search *search, int fd, const Elf64_Phdr *text)
{
    uint64_t text_start = search->bias + text->p_vaddr;
    uint64_t address = max_u64(text_start, search->code->start);
    size_t size = min_u64(COMPARED_BYTES, ELF_HEAD_SIZE - address % ELF_HEAD_SIZE);
    uint8_t loaded[COMPARED_BYTES];
    uint8_t stored[COMPARED_BYTES] = {0};
    if (!memory_read_resident(search->tid, address, loaded, size) ||
        pread(fd, stored, size, (off_t)(text->p_offset + address - text_start)) <= 0)
        return false;
    size_t same = 0;
    size_t different = 0;
    for (size_t i = 0; i < size; i++) {
        same += loaded[i] && loaded[i] == stored[i];
        different += loaded[i] && loaded[i] != stored[i];
    }
    return different > same;
}

/* `part` is mapped from a file. The code may lie where that file's text belongs. */
static struct module *find_in_file(struct search *search, const struct mapped_code *part)
{
    union elf_head head;
    AUTO_CLOSE int fd = mapped_file_open(search->tid, part, &(struct stat){0});
    if (!elf_head_read(&head, fd, 0))
        return NULL;
    Elf64_Phdr segment;
    Elf64_Phdr text;
    for (size_t i = 0; elf_head_next(&head, PT_LOAD, &i, &segment);) {
        if (segment.p_offset >= part->offset + (part->end - part->start) ||
            segment.p_offset + segment.p_filesz <= part->offset)
            continue;
        search->bias = part->start - part->offset - (segment.p_vaddr - segment.p_offset);
        if (find_text(search, &head, &text) && !contradicts_file(search, fd, &text))
            return modules_open(search->cache, search->tid, part);
    }
    return NULL;
}

/* An image that the code is a part of may start at `address`. */
static struct module *find_in_memory(struct search *search, uint64_t address)
{
    union elf_head head;
    Elf64_Phdr segment;
    if (!memory_read_resident(search->tid, address, &head, sizeof head) ||
        !elf_head_is_valid(&head) || !elf_head_next(&head, PT_LOAD, &(size_t){0}, &segment))
        return NULL;
    search->bias = address - (segment.p_vaddr - segment.p_offset);
    if (!find_text(search, &head, &segment))
        return NULL;
    AUTO_FREE char *name =
        easprintf("[image %08" PRIx32 "]", (uint32_t)elf_head_fingerprint(&head));
    AUTO_CLOSE int fd = memory_image_of_segments(search->tid, &head, search->bias);
    return modules_add_image(search->cache, name, fd);
}

struct module *moved_code_find(struct module_cache *cache, pid_t tid,
                               const struct mapped_code *code, uint64_t *bias)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    VEC(struct mapped_code) parts = {0};
    size_t before = 0; /* those that start no later than the code */
    struct mapped_code part;
    bool executable;
    for (char *at = maps;
         at && parts.count < before + MOST_NEIGHBOURS && maps_file_next(&at, &part, &executable);) {
        vec_push(&parts, part);
        before += part.start <= code->start;
    }
    struct search search = {.cache = cache, .tid = tid, .code = code};
    struct module *module = NULL;
    size_t first = saturating_sub(before, MOST_NEIGHBOURS + 1);
    for (size_t i = first; !module && i < parts.count; i++)
        if (mapped_code_has_file(&parts.items[i]))
            module = find_in_file(&search, &parts.items[i]);
    if (!module)
        module = find_in_memory(&search, code->start);
    for (size_t i = before; !module && i-- > first;)
        if (!mapped_code_has_file(&parts.items[i]))
            module = find_in_memory(&search, parts.items[i].start);
    vec_deinit(&parts);
    *bias = search.bias;
    return module;
}
