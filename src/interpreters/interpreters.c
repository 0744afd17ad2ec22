/* Which process has which interpreter, and which thread is which. */
#include "interpreters/interpreters.h"

#include "unwind/table.h"

struct module_finding {
    bool is_known;
    struct interpreter interpreter; /* with no language, if it has none */
};

struct process_finding {
    uint64_t generation; /* with the next, these tell that the mappings are the same */
    size_t mapping_count;
    struct interpreter interpreter;
};

void interpreters_deinit(struct interpreters *interpreters)
{
    codes_deinit(&interpreters->codes);
    page_cache_deinit(&interpreters->pages);
}

static const struct interpreter *find_in_module(const struct interpreters *interpreters,
                                                struct module *module)
{
    static const struct attachment_type type = {.size = sizeof(struct module_finding)};
    struct module_finding *finding = attachment_get(&module->attachments, &type);
    for (const struct language *const *language = interpreters->languages;
         !finding->is_known && *language; language++) {
        struct interpreter found = {.language = *language, .module = module};
        if ((*language)->recognize(unwind_table_file(module->table), module->path, &found))
            *finding = (struct module_finding){.is_known = true, .interpreter = found};
    }
    finding->is_known = true;
    return finding->interpreter.language ? &finding->interpreter : NULL;
}

static struct interpreter loaded_at(struct interpreter interpreter, uint64_t bias)
{
    interpreter.guide.address += bias;
    if (interpreter.loop_end) {
        interpreter.loop_start += bias;
        interpreter.loop_end += bias;
    }
    return interpreter;
}

/* A program's own interpreter goes before a library's, whose symbols it overrides. */
static struct interpreter find_in_mappings(const struct interpreters *interpreters,
                                           const struct process *process)
{
    struct interpreter best = {0};
    vec_each(mapping, &process->space.mappings) {
        const struct interpreter *found =
            mapping->region.table ? find_in_module(interpreters, mapping->module) : NULL;
        if (found && (!best.language || mapping->module->is_permanent))
            best = loaded_at(*found, mapping->region.bias);
    }
    return best;
}

const struct interpreter *interpreters_find(const struct interpreters *interpreters,
                                            struct process *process)
{
    static const struct attachment_type type = {.size = sizeof(struct process_finding),
                                                .ends_at_exec = true};
    if (!interpreters)
        return NULL;
    const struct address_space *space = &process->space;
    struct process_finding *finding = attachment_get(&process->attachments, &type);
    if (finding->generation != space->generation || finding->mapping_count != space->mappings.count)
        *finding = (struct process_finding){.generation = space->generation,
                                            .mapping_count = space->mappings.count,
                                            .interpreter = find_in_mappings(interpreters, process)};
    return finding->interpreter.language ? &finding->interpreter : NULL;
}

static const struct attachment_type token_type = {.size = sizeof(uint64_t), .ends_at_exec = true};

void interpreters_see_token(struct thread *thread, uint64_t token)
{
    *(uint64_t *)attachment_get(&thread->attachments, &token_type) = token;
}

static bool has_token(const struct thread *thread, const struct process *process, uint64_t token)
{
    if (thread->process != process || thread->ended_ns)
        return false;
    const uint64_t *own = attachment_find(&thread->attachments, &token_type);
    return own && *own == token;
}

struct thread *interpreters_thread_of_token(const struct tasks *tasks, struct process *process,
                                            uint64_t token)
{
    vec_each(thread, &tasks->threads)
        if (has_token(*thread, process, token))
            return *thread;
    return NULL;
}
