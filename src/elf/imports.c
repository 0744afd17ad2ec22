#include "elf/imports.h"

#include "base/text.h"

enum ptrace_use elf_ptrace_use(Elf *elf)
{
    enum ptrace_use use = PTRACE_UNUSED;
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_find_section(elf, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && (text_equal(name, "__lsan_init") || text_equal(name, "__asan_init")))
            return PTRACE_FOR_LEAK_CHECK;
        if (name && symbol.st_shndx == SHN_UNDEF && text_equal(name, "ptrace"))
            use = PTRACE_IMPORTED;
    }
    return use;
}

bool elf_may_start_tasks(Elf *elf)
{
    static const char *const starters[] = {
        "*fork",          "clone",       "exec[lv]*",     "posix_spawn*",   "system",       "popen",
        "pthread_create", "thrd_create", "_ZNSt6thread*", "GOMP_parallel*", "__kmpc_fork*", NULL};
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_find_section(elf, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    bool has_imports = false;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || symbol.st_shndx != SHN_UNDEF)
            continue;
        if (any_matches(starters, name))
            return true;
        has_imports = true;
    }
    return !has_imports;
}
