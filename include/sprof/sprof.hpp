/* Objects that end what <sprof/sprof.h> begins, when they go out of scope. See sprof(3). */
#ifndef SPROF_SPROF_HPP
#define SPROF_SPROF_HPP

#include "sprof.h"

namespace sprof
{
namespace detail
{
struct pinned {
    pinned() = default;
    pinned(const pinned &) = delete;
    pinned &operator=(const pinned &) = delete;
};
} // namespace detail

/* So that files built with and without SPROF_DISABLE can be linked together. */
#ifdef SPROF_DISABLE
inline namespace disabled
#else
inline namespace enabled
#endif
{
/* clang-format off */
#define SPROF_MEMBER_ __attribute__((__always_inline__))

class scope : detail::pinned {
public:
#ifdef SPROF_DISABLE
    SPROF_MEMBER_ explicit scope(const char *) noexcept {}
#else
    SPROF_MEMBER_ explicit scope(const char *name) noexcept : token_(sprof_scope_enter_(name)) {}
    SPROF_MEMBER_ ~scope() { sprof_scope_leave_(&token_); }

private:
    uint64_t token_;
#endif
};

class task : detail::pinned {
public:
    SPROF_MEMBER_ task(sprof_category category, const char *name, const char *detail = nullptr) noexcept
    {
        sprof_task_begin(category, name, detail);
    }
    SPROF_MEMBER_ ~task() { sprof_task_end(); }
};

/* This thread records nothing meanwhile. */
class suspension : detail::pinned {
public:
    SPROF_MEMBER_ suspension() noexcept { sprof_thread_suspend(); }
    SPROF_MEMBER_ ~suspension() { sprof_thread_resume(); }
};

/* A snapshot that starts at once, and is saved at the end. */
class snapshot : detail::pinned {
public:
    SPROF_MEMBER_ snapshot() noexcept : status_(sprof_timeline_begin()) {}
    SPROF_MEMBER_ ~snapshot() { (void)(status_ == SPROF_OK && sprof_end_save()); }
    SPROF_MEMBER_ int status() const noexcept { return status_; }

private:
    int status_;
};

class trace : detail::pinned {
public:
    SPROF_MEMBER_ explicit trace(const char *name, const char *path = nullptr, bool in_memory = false) noexcept
        : status_(sprof_trace_open(name, path, in_memory)) {}
    SPROF_MEMBER_ ~trace() { (void)(status_ == SPROF_OK && sprof_trace_close()); }
    SPROF_MEMBER_ int status() const noexcept { return status_; }

private:
    int status_;
};

#undef SPROF_MEMBER_
/* clang-format on */
}
} // namespace sprof

#endif
