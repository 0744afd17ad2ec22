/* Samples a blocked thread, which is never stopped or woken. procfs gives its stack pointer, and
 * its stack keeps still for as long as its scheduler counts do. */
#pragma once

#include "samplers/sampler.h"

/* `host` is borrowed. */
struct sampler *polling_sampler_create(struct host *host, struct interpreters *interpreters,
                                       bool with_kernel_frames);
