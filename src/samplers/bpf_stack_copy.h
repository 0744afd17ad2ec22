/* The part of sampler.bpf.c that copies the current thread's stack. */
#pragma once

enum {
    ROOT_FRAME_BYTES = 64 /* above the first stack pointer */
};

/* False if the bytes do not fit, or are not all present. */
static __always_inline bool read_user(void *place, __u64 room, __u64 address, __u64 size)
{
    barrier_var(size); /* so that the check, which the verifier needs, stays beside the call */
    return size <= room && bpf_probe_read_user(place, size, (void *)address) == 0;
}

static long limit_to_mapping(struct task_struct *task, struct vm_area_struct *mapping, __u64 *top)
{
    (void)task;
    if (mapping->vm_end < *top)
        *top = 0;
    return 0;
}

/* Where the stack that `sp` is on ends; or 0 if it is no thread's own, or too long. */
static __always_inline __u64 find_top(struct shared_state *state, struct task_struct *task,
                                      __u32 tid, __u64 sp)
{
    __u64 top = task->mm->start_stack + ROOT_FRAME_BYTES;
    if (top - sp <= state->most_stack_bytes)
        return top;
    top = arch_thread_block(task);
    /* Thread-local variables lie between the stack and that block, and they can be large. */
    __u64 birth_top = state->stack_tops[tid % SHARED_TOP_SLOTS] + ROOT_FRAME_BYTES;
    if (sp < birth_top && birth_top < top)
        top = birth_top;
    if (top - sp > state->most_stack_bytes)
        return 0;
    /* A fiber's stack may lie not far below. */
    if (top - sp > RECORD_STACK_BYTES)
        bpf_find_vma(task, sp, limit_to_mapping, &top, 0);
    return top;
}

struct page_copy {
    __u64 start;
    __u32 count;
    __u32 ends_at_hole;
};

/* A read never brings a page in. One that is absent has not been touched, or is swapped out. */
static long copy_page(__u32 index, struct page_copy *copy)
{
    __u64 address = copy->start + (__u64)index * ARCH_PAGE_BYTES;
    if (bpf_probe_read_user(&(char){0}, 1, (void *)address) != 0)
        return copy->ends_at_hole & 1; /* the verifier must see that it is 0 or 1 */
    struct page_record *page = bpf_ringbuf_reserve(&sprof_ring, sizeof *page, 0);
    if (!page)
        return 1;
    page->head = (struct record_head){.kind = RECORD_PAGE, .cpu = bpf_get_smp_processor_id()};
    page->address = address;
    if (bpf_probe_read_user(page->bytes, sizeof page->bytes, (void *)address) != 0) {
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
        return 1;
    }
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    copy->count++;
    return 0;
}

/* Gives their number. A global function is verified once, and not for each way that leads to it. */
__noinline int copy_pages(__u64 start, __u64 end, __u32 ends_at_hole)
{
    struct page_copy copy = {.start = start, .ends_at_hole = ends_at_hole};
    if (end > start)
        bpf_loop((end - start + ARCH_PAGE_BYTES - 1) / ARCH_PAGE_BYTES, copy_page, &copy, 0);
    return (int)copy.count;
}

/* `room` is that of the record's own stack, and holds at least the rest of a page. */
static __always_inline void copy_stack(struct task_record *record, __u64 room, __u64 sp, __u64 top)
{
    __u64 size = top - sp;
    if (read_user(record->stack, room, sp, size)) {
        record->stack_bytes = size;
        return;
    }
    size = ARCH_PAGE_BYTES - sp % ARCH_PAGE_BYTES;
    if (read_user(record->stack, room, sp, size))
        record->stack_bytes = size;
    record->page_count = (__u16)copy_pages(sp + size, top ? top : sp + RECORD_STACK_BYTES, !top);
}
