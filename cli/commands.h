// The subcommands. Each returns whether all of its work succeeded.
#pragma once

#include "cli/arguments.h"

namespace pinna::demo {

bool run_transcribe(const Arguments& arguments);
bool run_align(const Arguments& arguments);
bool run_diarize(const Arguments& arguments);
bool run_embed(const Arguments& arguments);
bool run_encode(const Arguments& arguments);
bool run_listen(const Arguments& arguments);
bool run_inspect(const Arguments& arguments);
bool run_pack(const Arguments& arguments);
bool run_doctor(const Arguments& arguments);
bool run_convert(const Arguments& arguments);

}  // namespace pinna::demo
