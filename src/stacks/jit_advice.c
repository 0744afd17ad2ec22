#include "stacks/jit_advice.h"

#include "base/text.h"

#define NO_NAMES "JIT code has no names; "

enum {
    MOST_COMMAND_BYTES = 1800 /* a note is cut off soon after */
};

struct runtime {
    const char *const *modules;  /* globs for the name of the file that holds it */
    const char *const *programs; /* and for those that take the flags as their first arguments */
    const char *flags, *main_flag;
    const char *variable; /* from which it takes flags too */
    const char *proviso;
};

/* The jitdump file has lines and times. The perf map is there even if node is killed. */
static const struct runtime node = {
    .modules = (const char *const[]){"node", "nodejs", "libnode.so*", NULL},
    .programs = (const char *const[]){"node", "nodejs", NULL},
    .flags = "--perf-prof --perf-basic-prof",
    .main_flag = "--perf-basic-prof",
    .variable = "NODE_OPTIONS",
    .proviso = "",
};

static const struct runtime jvm = {
    .modules = (const char *const[]){"libjvm.so", NULL},
    .programs = (const char *const[]){"java", NULL},
    .flags = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
    .main_flag = "-XX:+DumpPerfMapAtExit",
    .variable = "JAVA_TOOL_OPTIONS",
    .proviso = "with Java 17 or later, ",
};

/* Each ends with NUL. */
struct words {
    char *bytes;
    size_t size;
};

static void words_deinit(struct words *words)
{
    free(words->bytes);
}

static struct words words_read(pid_t pid, const char *file)
{
    struct words words = {0};
    words.bytes = procfs_read_all(&words.size, "%d/%s", pid, file);
    return words;
}

static const char *value_of(struct words environment, const char *variable)
{
    size_t length = strlen(variable);
    for (size_t at = 0; at < environment.size; at += strlen(environment.bytes + at) + 1)
        if (text_starts_with(environment.bytes + at, variable) &&
            environment.bytes[at + length] == '=')
            return environment.bytes + at + length + 1;
    return "";
}

static bool is_running(const struct process *process, const struct runtime *runtime)
{
    vec_each(mapping, &process->space.mappings)
        if (any_matches(runtime->modules, path_name(mapping->module->path)))
            return true;
    return false;
}

static bool ends_with_words(struct words whole, struct words end)
{
    if (end.size > whole.size)
        return false;
    size_t at = whole.size - end.size;
    return (!at || !whole.bytes[at - 1]) && memcmp(whole.bytes + at, end.bytes, end.size) == 0;
}

/* `whole` with the flags after the runtime's own word; or NULL, unless it ends with the process's
 * arguments and those start with that word. */
static char *with_flags(const struct runtime *runtime, struct words whole, struct words arguments)
{
    if (!arguments.size || !any_matches(runtime->programs, path_name(arguments.bytes)) ||
        arguments.bytes[arguments.size - 1] || !ends_with_words(whole, arguments))
        return NULL;
    size_t split = whole.size - arguments.size + strlen(arguments.bytes) + 1;
    AUTO_FREE char *before = text_command_line(whole.bytes, split);
    AUTO_FREE char *after = text_command_line(whole.bytes + split, whole.size - split);
    return easprintf("%s %s%s%s", before, runtime->flags, *after ? " " : "", after);
}

static char *assignment_of(const struct runtime *runtime, const char *old_value)
{
    AUTO_FREE char *value = easprintf("%s%s%s", old_value, *old_value ? " " : "", runtime->flags);
    AUTO_FREE char *quoted = text_command_line(value, strlen(value));
    return easprintf("%s=%s", runtime->variable, quoted);
}

/* sprof's own command line, changed so that the flags reach the runtime; or NULL. */
static char *command_to_launch(const struct runtime *runtime, struct words arguments,
                               const char *value)
{
    CLEANUP(words_deinit) struct words own = words_read(getpid(), "cmdline");
    char *command = with_flags(runtime, own, arguments);
    /* If a script on the way sets the variable, it may do so again. */
    if (command || !own.size || !text_equal(value, getenv(runtime->variable) ?: ""))
        return command;
    AUTO_FREE char *assignment = assignment_of(runtime, value);
    AUTO_FREE char *line = text_command_line(own.bytes, own.size);
    return easprintf("%s %s", assignment, line);
}

static bool can_be_shown(const char *command)
{
    AUTO_FREE char *shown = command ? text_printable(command) : NULL;
    return shown && text_equal(shown, command) && strlen(command) <= MOST_COMMAND_BYTES;
}

char *jit_advice(const struct process *process, bool is_launch)
{
    const struct runtime *runtime = is_running(process, &jvm) ? &jvm : &node;
    if (!is_running(process, runtime))
        return NULL;
    CLEANUP(words_deinit) struct words arguments = words_read(process->pid, "cmdline");
    CLEANUP(words_deinit) struct words environment = words_read(process->pid, "environ");
    const char *value = value_of(environment, runtime->variable);
    const char *flag = runtime->main_flag;
    bool has_flag = strstr(value, flag) ||
                    (arguments.size && memmem(arguments.bytes, arguments.size, flag, strlen(flag)));
    if (runtime == &jvm && has_flag && is_launch)
        return easprintf(NO_NAMES
                         "the JVM lists it only when it exits normally, or if you run this "
                         "before then: jcmd %d Compiler.perfmap",
                         process->pid);
    if (runtime == &jvm && !is_launch)
        return easprintf(NO_NAMES "%srun this and record again: jcmd %d Compiler.perfmap",
                         runtime->proviso, process->pid);
    if (has_flag)
        return NULL;
    /* A process that has set its own title has lost its arguments, and has NULs in their place. */
    bool has_title = arguments.size > 1 && !arguments.bytes[arguments.size - 2];
    AUTO_FREE char *command = is_launch   ? command_to_launch(runtime, arguments, value)
                              : has_title ? NULL
                                          : with_flags(runtime, arguments, arguments);
    if (!can_be_shown(command))
        return easprintf(NO_NAMES "%sadd these flags to %s or to the arguments of %s: %s",
                         runtime->proviso, runtime->variable, runtime->programs[0], runtime->flags);
    return easprintf(NO_NAMES "%s%s: %s", runtime->proviso,
                     is_launch ? "run this to get them" : "start the program like this to get them",
                     command);
}
