#include "unwind/table_state.h"

struct unwind_table *unwind_table_create(int fd)
{
    struct elf_file file;
    if (!elf_file_init(&file, fd))
        return NULL;
    struct unwind_table *table = ecalloc(1, sizeof *table);
    table->file = file;
    table->eh_frame.source = dwarf_getcfi_elf(file.elf);
    return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
    if (!table)
        return;
    cfi_deinit(&table->eh_frame);
    cfi_deinit(&table->debug_frame);
    dwarf_cfi_end(table->eh_frame.source);
    dwarf_end(table->dwarf);
    symtab_deinit(&table->symbols);
    fde_index_deinit(&table->fdes);
    plt_table_deinit(&table->plt);
    elf_file_deinit(&table->file);
    for (size_t purpose = 0; purpose < RULE_PURPOSE_COUNT; purpose++)
        for (size_t use = 0; use < RULE_USE_COUNT; use++)
            map_deinit(&table->rules[purpose][use]);
    vec_each(rule, &table->distinct_rules)
        free(*rule);
    vec_deinit(&table->distinct_rules);
    intern_deinit(&table->rule_numbers);
    free(table);
}

const struct elf_file *unwind_table_file(const struct unwind_table *table)
{
    return &table->file;
}

const struct fde_range *unwind_table_fde(struct unwind_table *table, uint64_t address)
{
    return fde_index_find(&table->fdes, &table->file, address);
}

/* Thousands of addresses have a few hundred rules between them, which then stay in the cache. */
const struct rule *table_keep_rule(struct unwind_table *table, struct rule rule)
{
    const struct frame_layout *layout = &rule.layout;
    struct {
        int32_t saved_at[ARCH_SAVED_COUNT], others[12];
    } key = {.others = {layout->cfa_offset, layout->return_at, layout->cfa_reg,
                        layout->return_in_reg, layout->return_reg, layout->cfa_is_indirect,
                        layout->pointer_at, (int32_t)layout->lost_regs, rule.kind, rule.planted,
                        rule.needs_cfi, rule.may_switch}};
    memcpy(key.saved_at, layout->saved_at, sizeof key.saved_at);
    bool is_new;
    uint32_t number = intern(&table->rule_numbers, &key, sizeof key, &is_new);
    if (is_new)
        vec_push(&table->distinct_rules, memcpy(ecalloc(1, sizeof rule), &rule, sizeof rule));
    return table->distinct_rules.items[number - 1];
}

const struct rule *unwind_table_known_rule(const struct unwind_table *table,
                                           enum rule_purpose purpose, uint64_t address,
                                           enum rule_use use)
{
    return map_get(&table->rules[purpose][use], address).pointer;
}

static const struct rule *choose(struct unwind_table *table, enum rule_purpose purpose,
                                 uint64_t address, enum rule_use use)
{
    switch (purpose) {
    case RULE_WITHOUT_FP:
        return table_choose_rule_without_fp(table, address, use);
    case RULE_WITHOUT_SP:
        return table_choose_rule_without_sp(table, address, use);
    case RULE_AS_CHECK:
        return table_choose_checked_rule(table, address, use);
    default:
        return table_choose_rule(table, address, use);
    }
}

const struct rule *unwind_table_rule_for(struct unwind_table *table, enum rule_purpose purpose,
                                         uint64_t address, enum rule_use use)
{
    const struct rule *rule = unwind_table_known_rule(table, purpose, address, use);
    if (rule)
        return rule;
    rule = choose(table, purpose, address, use);
    map_put_pointer(&table->rules[purpose][use], address, (void *)rule);
    return rule;
}
