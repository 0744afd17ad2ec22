#include "unwind/expression.h"

#include <libunwind.h>

#include "base/numbers.h"
#include "unwind/table.h"

/* libunwind exports this for accessors to call, but declares it in no header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip,
                                              unw_dyn_info_t *table, unw_proc_info_t *info,
                                              int need_unwind_info, void *argument);

/* libunwind is shown a search table of one entry, at an address that no program can have. The
 * file's own table may be missing or empty, and libunwind aborts on an empty one. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

enum {
    MAX_READS = 1 << 18 /* for one step: an expression can loop, and libunwind would let it */
};

struct expression_stepper {
    unw_addr_space_t space;
    const struct code_region *region;
    const struct stack_copy *stack;
    const struct fde_range *fde;
    struct regs regs;
    uint64_t missing;
    size_t reads;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct expression_stepper *stepper = argument;
    uint64_t bias = stepper->region->bias;
    unw_dyn_info_t table = {
        .start_ip = stepper->fde->start + bias,
        .end_ip = stepper->fde->end + bias,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = stepper->fde->entry + bias,
                  .table_len = 1,
                  .table_data = TABLE_ADDRESS},
    };
    /* Told that there is no information, libunwind would guess. */
    if (ip < table.start_ip || ip >= table.end_ip)
        return -UNW_EINVAL;
    int result =
        UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need_unwind_info, stepper);
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static bool read_file(const struct code_region *region, uint64_t address, uint64_t *word)
{
    address -= region->bias;
    struct code code = elf_file_segment(unwind_table_file(region->table), address);
    *word = 0;
    if (code.bytes)
        memcpy(word, code.bytes + (address - code.start), min_u64(8, code.end - address));
    return code.bytes;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    struct expression_stepper *stepper = argument;
    stepper->reads++;
    if (write || stepper->reads > MAX_READS)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        *value = (uint32_t)(stepper->fde->start - stepper->fde->entry);
        return 0;
    }
    if (stack_copy_read(stepper->stack, address, value) ||
        read_file(stepper->region, address, value) ||
        stack_copy_fetch(stepper->stack, address, value))
        return 0;
    stepper->missing = address;
    return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    const struct expression_stepper *stepper = argument;
    if (write || reg < 0 || reg >= ARCH_REG_COUNT || !regs_has(&stepper->regs, (unsigned)reg))
        return -UNW_EBADREG;
    *value = stepper->regs.value[reg];
    return 0;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space;
    (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space;
    (void)info;
    (void)argument;
}

struct expression_stepper *expression_stepper_create(void)
{
    unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                 .put_unwind_info = put_unwind_info,
                                 .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                 .access_mem = access_mem,
                                 .access_reg = access_reg};
    struct expression_stepper *stepper = ecalloc(1, sizeof *stepper);
    stepper->space = unw_create_addr_space(&accessors, 0);
    if (!stepper->space)
        out_of_memory();
    /* One address means different code in different processes. */
    unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
    return stepper;
}

void expression_stepper_destroy(struct expression_stepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    free(stepper);
}

bool expression_step(struct expression_stepper *stepper, const struct code_region *region,
                     const struct stack_copy *stack, uint64_t address, struct regs *regs,
                     uint64_t *missing)
{
    *stepper = (struct expression_stepper){
        .space = stepper->space,
        .region = region,
        .stack = stack,
        .fde = unwind_table_fde(region->table, address - region->bias),
        .regs = *regs,
    };
    regs_set(&stepper->regs, ARCH_REG_PC, address);
    unw_cursor_t cursor;
    bool stepped = stepper->fde && unw_init_remote(&cursor, stepper->space, stepper) == 0 &&
                   unw_step(&cursor) > 0;
    *missing = stepper->missing;
    if (!stepped)
        return false;
    regs->known = 0;
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++) {
        unw_word_t value;
        if (unw_get_reg(&cursor, reg == ARCH_REG_PC ? UNW_REG_IP : (unw_regnum_t)reg, &value) == 0)
            regs_set(regs, reg, value);
    }
    return regs_has(regs, ARCH_REG_PC) && regs_has(regs, ARCH_REG_SP);
}
