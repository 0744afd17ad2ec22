/* Looks a function up in the loader's own tables. */
#pragma once

/* The last result, and the module that it was for. Zero it to start. */
struct local_lookup {
    const void *module_path, *module_end;
    void *function;
};

/* A function as the module that holds `caller` would find it without this library. Unlike dlsym,
 * it does not wait for a dlopen, and leaves dlerror alone. */
void *lookup_for_caller(struct local_lookup *last, const char *name, void *caller);
