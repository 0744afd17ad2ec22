/* Compilers number the lambdas of a function, each in its own way. Their authors know them by line.
 */
#pragma once

/* For "app::run(int)::$_0::operator()" or "app::run(int)::{lambda()#2}::operator()", gives
 * "app::run::{lambda at line 7}", to be freed. NULL if the name is not a lambda's. */
char *lambda_name(const char *name, unsigned line);
