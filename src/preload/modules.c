/* dlopen cannot be stood in for, since it searches by its caller; so this hooks the function that
 * the loader calls to tell a debugger. All of it runs under the loader's lock, or before there are
 * threads. */
#include "preload/modules.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <sprof/sprof.h>

#include "base/glibc.h"
#include "preload/aside.h"
#include "preload/calibration.h"
#include "preload/callers.h"
#include "preload/hooks.h"
#include "preload/tracers.h"
#include "runtime/client.h"
#include "runtime/loader.h"
#include "runtime/quiet.h"

enum {
    MAX_MODULES = 8192,
    SEARCH_STEP = 1 << 20,
    SEARCH_STEPS = 512,
};
/* sprof may have to read large debug information. */
#define PLAN_TIMEOUT_NS (300 * SECOND)

struct mapped {
    void *start;
    size_t size;
};

static struct known_module {
    const struct link_map *map;
    struct mapped plan, trampolines;
    struct hooked_module *hooked;
    struct caller_module *caller;
} known[MAX_MODULES];
static size_t known_count;
static const struct r_debug *loader;

static void unmap(struct mapped *mapped)
{
    if (mapped->start && !uplink_is_cut())
        munmap(mapped->start, mapped->size);
    *mapped = (struct mapped){0};
}

static int ask(enum request_kind kind, uint64_t first, uint64_t second, int *fd)
{
    return client_request((struct request){.kind = kind, .arguments = {first, second}},
                          PLAN_TIMEOUT_NS, fd);
}

static struct mapped ask_for_plan(const struct link_map *map, const void *trampolines)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    if (ask(REQUEST_PLAN, map->l_addr, (uintptr_t)trampolines, &fd) != SPROF_OK ||
        fstat(fd, &status) != 0)
        return (struct mapped){0};
    void *plan = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return plan == MAP_FAILED ? (struct mapped){0} : (struct mapped){plan, (size_t)status.st_size};
}

/* It stays executable throughout, since it may be libc. */
static bool set_writable(uint64_t start, uint64_t size, bool writable)
{
    uint64_t in_page = start % (uint64_t)getpagesize();
    return mprotect((void *)(start - in_page), size + in_page,
                    PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
}

static void write_patch(uint64_t address, const uint8_t *patch)
{
    for (volatile uint8_t *at = (uint8_t *)address; at < (uint8_t *)address + PATCH_SIZE;)
        *at++ = *patch++;
    __builtin___clear_cache((char *)address, (char *)address + PATCH_SIZE);
}

#if ARCH_CAN_PATCH

static pid_t returns_owner; /* the process for which sprof knows the stubs, or 0 */

/* sprof reads the stubs' return addresses, to unwind its samples. */
static bool share_returns(void)
{
    AUTO_CLOSE int fd = -1;
    if (returns_owner)
        return true;
    if (ask(REQUEST_STUBS, (uintptr_t)arch_stubs, 0, &fd) != SPROF_OK)
        return false;
    if (mmap(arch_returns, sizeof arch_returns, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             0) == MAP_FAILED)
        return false;
    returns_owner = getpid();
    return true;
}

void modules_after_fork(void)
{
    if (returns_owner &&
        ask(REQUEST_STUBS, (uintptr_t)arch_stubs, (uint64_t)returns_owner, NULL) == SPROF_OK)
        returns_owner = getpid();
}

/* Within reach of a jump: below the text, or else far enough above it to leave room for the heap.
 */
static struct mapped map_near(uint64_t text, size_t size)
{
    for (uint64_t step = 1; step <= 2 * SEARCH_STEPS; step++) {
        uint64_t distance = step * SEARCH_STEP;
        bool is_below = step <= SEARCH_STEPS;
        if (is_below && text < distance + size + SEARCH_STEP)
            continue;
        uint64_t wish = is_below ? text - size - distance : text + distance;
        wish -= wish % (uint64_t)getpagesize();
        void *area = mmap((void *)wish, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        if (area != MAP_FAILED)
            return (struct mapped){area, size};
    }
    return (struct mapped){0};
}

/* 0 or an errno. Nothing is patched unless everything can be. */
static int patch_module(struct known_module *module, const struct module_plan *plan)
{
    uint64_t text = module->map->l_addr + plan->text_start;
    if (!arch_can_hook())
        return ENOTSUP;
    module->trampolines = map_near(text, (plan->patch_count + 1) * TRAMPOLINE_SIZE);
    uint8_t *area = module->trampolines.start;
    if (!area || !share_returns())
        return ENOMEM;
    CLEANUP(unmap) struct mapped placed = ask_for_plan(module->map, area);
    if (!placed.start)
        return ERANGE;
    const struct patch_order *orders =
        (const void *)((const char *)placed.start + sizeof *plan + plan->bitmap_size);
    *(const void **)area = arch_hook_entry;
    for (size_t i = 0; i < plan->patch_count; i++) {
        if (memcmp((const void *)orders[i].address, orders[i].original, PATCH_SIZE) != 0)
            return EILSEQ;
        memcpy(area + (i + 1) * TRAMPOLINE_SIZE, orders[i].trampoline, TRAMPOLINE_SIZE);
    }
    if (!set_writable((uintptr_t)area, module->trampolines.size, false) ||
        !set_writable(text, plan->text_size, true))
        return errno;
    calibrate(CALL_PATCHED, plan->uses_ticks);
    for (size_t i = 0; i < plan->patch_count; i++)
        write_patch(orders[i].address, orders[i].patch);
    set_writable(text, plan->text_size, false);
    return 0;
}

#else

void modules_after_fork(void)
{
}

static int patch_module(struct known_module *module, const struct module_plan *plan)
{
    (void)module, (void)plan;
    return ENOTSUP;
}

#endif

static int hook_module(struct known_module *module, const struct module_plan *plan)
{
    struct hooked_module *hooked = tracing.modules;
    if (tracing.module_count >= MAX_HOOKED_MODULES - 1)
        return EMFILE;
    calibrate(CALL_INSTRUMENTED, plan->uses_ticks);
    while (hooked < tracing.modules + tracing.module_count && hooked->size)
        hooked++;
    hooked->start = module->map->l_addr + plan->text_start;
    hooked->key_offset = (plan->serial << KEY_SERIAL_SHIFT) - module->map->l_addr;
    hooked->bitmap = (const uint8_t *)(plan + 1);
    hooked->size = plan->text_size;
    if (hooked == tracing.modules + tracing.module_count)
        tracing.module_count++;
    module->hooked = hooked;
    return 0;
}

static void add_module(const struct link_map *map)
{
    struct known_module *module = &known[known_count++];
    *module = (struct known_module){.map = map};
    struct loaded_module loaded;
    if (loader_find_new_module(map->l_ld, &loaded))
        module->caller = callers_add((uintptr_t)loaded.start, (uint64_t)(loaded.end - loaded.start),
                                     (const void *)loaded.eh_frame_hdr);
}

static void trace_module(struct known_module *module)
{
    const struct link_map *map = module->map;
    module->plan = ask_for_plan(map, NULL);
    const struct module_plan *plan = module->plan.start;
    int errnum = plan && plan->bitmap_size ? hook_module(module, plan) : 0;
    if (!errnum && plan && plan->patch_count)
        errnum = patch_module(module, plan);
    if (errnum)
        ask(REQUEST_PLAN_FAILED, map->l_addr, (uint64_t)errnum, NULL);
}

/* New modules come last in the loader's list, and the others keep their order. */
static void update_modules(void *unused)
{
    (void)unused;
    QUIETLY();
    const struct link_map *map = loader->r_map;
    size_t kept = 0;
    for (struct known_module *module = known; module < known + known_count; module++) {
        if (module->map == map) {
            known[kept++] = *module;
            map = map->l_next;
            continue;
        }
        if (module->hooked)
            module->hooked->size = 0;
        callers_remove(module->caller);
        unmap(&module->plan);
        unmap(&module->trampolines);
    }
    known_count = kept;
    for (; map && known_count < MAX_MODULES; map = map->l_next)
        add_module(map);
    /* Only now, since calibration makes calls from this library, which comes late in the list. */
    for (struct known_module *module = known + kept; module < known + known_count; module++)
        trace_module(module);
}

/* Even with the link cut, the hooks must forget a module that has gone. */
static void follow_loader(void)
{
    if (*tracing.is_on && loader->r_state == RT_CONSISTENT && !aside_call(update_modules, NULL))
        update_modules(NULL);
}

void modules_start(void)
{
    /* A program that names _r_debug has a copy of it. A new loader keeps up only the original, and
     * an old one only the copy. The other stays as it was while the program was being loaded. */
    loader = &_r_debug;
    for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            loader = (const struct r_debug *)entry->d_un.d_ptr;
    if (loader->r_state != RT_CONSISTENT && _r_debug.r_state == RT_CONSISTENT)
        loader = &_r_debug;
    uint64_t breakpoint = loader->r_brk;
    uint8_t patch[PATCH_SIZE];
    if (breakpoint && arch_is_empty_function((const uint8_t *)breakpoint) &&
        arch_write_jump(patch, breakpoint, (uintptr_t)follow_loader) &&
        set_writable(breakpoint, PATCH_SIZE, true)) {
        write_patch(breakpoint, patch);
        set_writable(breakpoint, PATCH_SIZE, false);
    } else {
        ask(REQUEST_PLAN_FAILED, loader->r_ldbase, 0, NULL);
    }
    follow_loader();
}
