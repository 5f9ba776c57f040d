// Parses a formula's text into its tree of expressions, with Python's precedence.
#pragma once

#include "src/steps/formula/names.h"

// The scope may be NULL, as for name_resolve(). Such a tree is only good for finding errors and
// extreme constants.
bool formula_parse(Formula *formula, const Scope *scope, Error *error);
