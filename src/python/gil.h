/* Python's global interpreter lock. These fit struct language. */
#pragma once

#include "interpreters/language.h"

uint64_t python_find_gil(const struct interpreter_guide *guide, pid_t tid, uint64_t word);
bool python_read_gil_holder(const struct interpreter_guide *guide, pid_t tid, uint64_t gil,
                            uint64_t *token);
