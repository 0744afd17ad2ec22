#include "record/idle_log.h"

void idle_log_start_file(struct idle_log *log)
{
    struct spr_writer *writer = log->journal->writer;
    uint32_t name = spr_write_string(writer, "[idle]");
    log->process_id = SPR_WRITE(writer, SPR_PROCESS, process, .name = name, .command = name);
    log->cpus.count = 0;
}

static struct idle_cpu *cpu_of(struct idle_log *log, int number)
{
    struct spr_writer *writer = log->journal->writer;
    vec_extend(&log->cpus, (size_t)number + 1);
    struct idle_cpu *cpu = &log->cpus.items[number];
    if (!cpu->thread_id) {
        AUTO_FREE char *name = easprintf("CPU %d", number);
        cpu->thread_id =
            SPR_WRITE(writer, SPR_THREAD, thread, .process = log->process_id,
                      .tid = (uint64_t)number + 1, .name = spr_write_string(writer, name));
    }
    return cpu;
}

static void end_run(struct idle_log *log, struct idle_cpu *cpu)
{
    if (!cpu->run.weight_ns)
        return;
    cpu->run.thread_id = cpu->thread_id;
    cpu->run.stack = stacks_add_marker(log->stacks, SPR_FRAME_IDLE);
    journal_take_sample(log->journal, &cpu->run);
    cpu->run.weight_ns = 0;
}

void idle_log_take_tick(struct idle_log *log, int number, const struct sample *tick)
{
    struct idle_cpu *cpu = cpu_of(log, number);
    bool is_next = tick->time_ns < cpu->run.time_ns + tick->weight_ns * 3 / 2;
    if (!is_next || tick->kernel_stack != cpu->run.kernel_stack)
        end_run(log, cpu);
    uint64_t earlier_ns = cpu->run.weight_ns;
    cpu->run = *tick;
    cpu->run.weight_ns += earlier_ns;
}

void idle_log_flush(struct idle_log *log)
{
    vec_each(cpu, &log->cpus)
        end_run(log, cpu);
}

void idle_log_deinit(struct idle_log *log)
{
    vec_deinit(&log->cpus);
}
