/* The one error type. A function that can fail returns NULL, or an error that the caller owns. */
#pragma once

#include "base/memory.h"

struct error {
    int errnum;    /* the errno behind it, or 0 */
    char *message; /* operation, object, cause and remedy; may hold any bytes */
};

MUST_USE struct error *error_create(const char *format, ...) PRINTF_LIKE(1, 2)
    __attribute__((returns_nonnull));

/* The same with `errnum` kept, and in errno while formatting so that %m names it. */
MUST_USE struct error *error_from_errno(int errnum, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));

/* Puts "CONTEXT: " before the message. NULL stays NULL. */
MUST_USE struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

void error_destroy(struct error *error);

static inline void cleanup_error(struct error **error)
{
    error_destroy(*error);
}

#define AUTO_ERROR CLEANUP(cleanup_error)

/* Returns the error of `call`, if it gives one. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)
