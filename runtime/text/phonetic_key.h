// A rough measure of how alike two texts sound.
#pragma once

#include <string>

namespace pinna {

// Takes TextNormaliser::letters(), and returns a key in which the Latin letters that sound alike in noise are the same.
std::string phonetic_key(std::string letters);

}  // namespace pinna
