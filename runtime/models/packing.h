// Writes any family's model as one file, with its weights as narrow as a precision allows.
#pragma once

#include "models/speech_model.h"

namespace pinna {

void pack_model(const ModelFiles& files, Precision precision, const std::string& path, Listener& listener,
                const std::stop_token& stop);

}  // namespace pinna
