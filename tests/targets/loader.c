/* Loads code in an unusual way, tells its PID, waits for a line, and runs the code. Usage:
 *   loader memfd|unlinked|reinstalled LIBRARY   the first two keep a descriptor of it
 *   loader archive FILE OFFSET ENTRY            maps an image from inside a file
 *   loader anonymous FILE OFFSET ENTRY          copies that image into anonymous memory
 *   loader remapped|shared                      moves its own text to anonymous memory
 *   loader reloaded LIBRARY OTHER               runs it, and overwrites it with the other
 *   loader unloaded LIBRARY                     runs it, and unloads it */
#include "target.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define PAGE 4096UL

extern char _init[], etext[];

typedef double runner(double ms);

SPINNER(heavy)

static void await_line(void)
{
    tell("pid", getpid());
    CHECK(getchar() != EOF);
}

static void copy_file(const char *path, int to)
{
    CHECK(sendfile(to, open(path, O_RDONLY), NULL, 1 << 30) > 0);
}

static runner *load(const char *path, void **library)
{
    CHECK((*library = dlopen(path, RTLD_NOW)));
    return (runner *)dlsym(*library, "run");
}

static int protection_of(const Elf64_Phdr *segment)
{
    return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* The image needs no relocation. */
static char *load_by_hand(const char *path, off_t start, int copies)
{
    int fd = open(path, O_RDONLY);
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    CHECK(pread(fd, &header, sizeof header, start) == sizeof header);
    char *base = (char *)mmap(NULL, 16 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    for (size_t i = 0; i < header.e_phnum; i++) {
        off_t place = start + (off_t)(header.e_phoff + i * sizeof segment);
        CHECK(pread(fd, &segment, sizeof segment, place) > 0);
        if (segment.p_type != PT_LOAD)
            continue;
        size_t slack = segment.p_vaddr % PAGE;
        size_t size = segment.p_filesz + slack;
        char *at = base + segment.p_vaddr - slack;
        off_t offset = start + (off_t)(segment.p_offset - slack);
        if (copies)
            CHECK(mprotect(at, size, PROT_READ | PROT_WRITE) == 0 &&
                  pread(fd, at, size, offset) > 0);
        else
            CHECK(mmap(at, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, offset) == at);
        if (copies || segment.p_flags & PF_X)
            CHECK(mprotect(at, size, protection_of(&segment)) == 0);
    }
    close(fd);
    return base;
}

static void move_text(int to_shared_memory)
{
    char *start = _init - (uintptr_t)_init % PAGE;
    size_t size = (size_t)(etext - start + PAGE - 1) / PAGE * PAGE;
    int sharing = to_shared_memory ? MAP_SHARED : MAP_PRIVATE;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

static runner *load_out_of_reach(const char *how, const char *path)
{
    void *library;
    char name[64];
    int copy = memfd_create("plugin", 0);
    if (strcmp(how, "memfd") == 0) {
        copy_file(path, copy);
        snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
        return load(name, &library);
    }
    runner *run = load(path, &library);
    int kept = open(path, O_RDONLY);
    CHECK(unlink(path) == 0);
    if (strcmp(how, "reinstalled") == 0) {
        CHECK(sendfile(open(path, O_WRONLY | O_CREAT, 0644), kept, NULL, 1 << 30) > 0);
        close(kept);
    }
    return run;
}

int main(int argc, char **argv)
{
    void *library;
    runner *run = heavy;
    if (mode_is(argc, argv, "remapped") || mode_is(argc, argv, "shared")) {
        move_text(mode_is(argc, argv, "shared"));
    } else if (mode_is(argc, argv, "archive") || mode_is(argc, argv, "anonymous")) {
        char *base = load_by_hand(argv[2], atol(argv[3]), mode_is(argc, argv, "anonymous"));
        run = (runner *)(base + atol(argv[4]));
    } else if (mode_is(argc, argv, "reloaded") || mode_is(argc, argv, "unloaded")) {
        load(argv[2], &library)(200);
        dlclose(library);
        if (argc > 3) {
            copy_file(argv[3], open(argv[2], O_WRONLY | O_TRUNC));
            run = load(argv[2], &library);
        }
    } else {
        run = load_out_of_reach(argv[1], argv[2]);
    }
    await_line();
    run(200);
    KEEP_FRAME();
    return 0;
}
