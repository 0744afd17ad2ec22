#include "stacks/kernel_stacks.h"

#include "base/intern.h"

enum {
    /* Reading the kernel's names takes longer than all else in the recording of a program that ends
     * at once. So this many samples go without them. */
    SAMPLES_PASSED_OVER = 3
};

static const struct attachment_type last_text_type = {.size = sizeof(char *),
                                                      .deinit = cleanup_free};

void kernel_stacks_deinit(struct kernel_stacks *kernel)
{
    map_deinit(&kernel->frame_ids);
}

static void enter_file(struct kernel_stacks *kernel)
{
    if (kernel->file_number == kernel->stacks->file_number)
        return;
    struct spr_writer *writer = kernel->stacks->builder.writer;
    map_deinit(&kernel->frame_ids);
    kernel->file_number = kernel->stacks->file_number;
    kernel->module =
        SPR_WRITE(writer, SPR_MODULE, module, .path = spr_write_string(writer, KERNEL_MODULE_PATH));
}

/* `key` is the frame's address, unless it has a text of that length. */
static uint32_t push_frame(struct kernel_stacks *kernel, uint32_t caller, uint64_t key,
                           const char *text, size_t length)
{
    struct stacks *stacks = kernel->stacks;
    uint32_t id = (uint32_t)map_get(&kernel->frame_ids, key).number;
    if (!id) {
        struct frame frame = {
            .kind = FRAME_KERNEL, .module = kernel->module, .address = kernel->frame_ids.count};
        id = spr_build_frame(&stacks->builder, frame, NULL);
        map_put_number(&kernel->frame_ids, key, id);
        frame.address = key;
        symbolizer_request_kernel(stacks->symbolizer, id, frame,
                                  text ? estrndup(text, length) : NULL);
    }
    return spr_build_stack(&stacks->builder, caller, id);
}

static uint32_t keep_addresses(struct kernel_stacks *kernel, const struct kernel_trace *trace)
{
    if (kernel->passed_over < SAMPLES_PASSED_OVER) {
        kernel->passed_over++;
        return 0;
    }
    enter_file(kernel);
    uint32_t stack = 0;
    for (size_t i = trace->count; i-- > 0;) {
        bool is_return_address = i > 0;
        stack = push_frame(kernel, stack, trace->addresses[i] - is_return_address, NULL, 0);
    }
    return stack;
}

/* Each line is a frame, after "[<0>] ". */
static uint32_t keep_lines(struct kernel_stacks *kernel, const char *lines)
{
    const char *end = strchr(lines, '\n');
    const char *text = end ? memchr(lines, ' ', (size_t)(end - lines)) : NULL;
    if (!text)
        return 0;
    text++;
    uint32_t caller = keep_lines(kernel, end + 1);
    size_t length = (size_t)(end - text);
    return push_frame(kernel, caller, hash_bytes(text, length), text, length);
}

uint32_t kernel_stacks_keep(struct kernel_stacks *kernel, struct thread *thread,
                            const struct kernel_trace *trace)
{
    if (!trace->text)
        return keep_addresses(kernel, trace);
    char **last_text = attachment_get(&thread->attachments, &last_text_type);
    free(*last_text);
    *last_text = estrdup(trace->text);
    return kernel_stacks_carry_over(kernel, thread);
}

uint32_t kernel_stacks_carry_over(struct kernel_stacks *kernel, struct thread *thread)
{
    char *const *last_text = attachment_find(&thread->attachments, &last_text_type);
    enter_file(kernel);
    return last_text ? keep_lines(kernel, *last_text) : 0;
}
