/* CPython, as a language whose frames sprof shows. */
#pragma once

#include "interpreters/language.h"

extern const struct language python_language;
