#include "symbols/side_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/file_copy.h"

int side_file_open(const char *root, const char *path)
{
    AUTO_FREE char *whole = easprintf("%s%s", root, path);
    struct stat status;
    if (stat(whole, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return file_detach(open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

bool side_file_has_build_id(int fd, const char *build_id)
{
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    if (fd < 0 || !elf_file_init_for_names(&file, fd))
        return false;
    AUTO_FREE char *found = elf_build_id(file.elf);
    return text_equal(found, build_id);
}

bool side_file_init(struct side_file *file, const char *root, const char *path)
{
    *file = (struct side_file){0};
    AUTO_CLOSE int fd = side_file_open(root, path);
    if (fd < 0)
        return false;
    file->path = estrdup(path);
    if (elf_file_init_for_names(&file->contents, fd))
        sections_unpack(&file->unpacked, file->contents.elf);
    return true;
}

void side_file_deinit(struct side_file *file)
{
    elf_file_deinit(&file->contents);
    unpacked_sections_deinit(&file->unpacked);
    free(TAKE(file->path));
}

void debug_fault_set(struct debug_fault *fault, enum debug_trouble trouble, const char *path)
{
    free(fault->path);
    *fault = (struct debug_fault){trouble, estrdup(path)};
}

void debug_fault_deinit(struct debug_fault *fault)
{
    free(fault->path);
    *fault = (struct debug_fault){0};
}
