// Finds the small differences that reverse a command's meaning. Scores cannot be trusted with them, because "fifteen"
// and "five", or "on" and "off", are close in sound.
#pragma once

#include "text/english_numbers.h"

namespace pinna {

// Returns whether `heard` has a number that `phrase` lacks, differs from it in a negation, or has the opposite of one
// of its words. Both come from TextNormaliser::words(). Beyond digits, the function knows English only.
bool contradicts(const Words& heard, const Words& phrase);

}  // namespace pinna
