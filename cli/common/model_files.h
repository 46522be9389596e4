// Which of a Hugging Face repository's files make up a model. Each function takes the names of all its files.
#pragma once

#include <string>
#include <vector>

namespace pinna::demo {

// Returns the names of the files that the library reads, or none if they make up no model. Only names
// of known forms are returned, so that a name from a server can safely become a path.
std::vector<std::string> model_files(const std::vector<std::string>& names);

// Returns whether the configuration, a tokenizer and every shard of the weights are there, or a lone checkpoint is.
bool is_whole_model(const std::vector<std::string>& names);

// Fails because a repository has no model that the library reads. The message says what it has instead, such as a LoRA,
// and what the user can do about it.
[[noreturn]] void fail_as_no_model(const std::string& repository, const std::vector<std::string>& names);

}  // namespace pinna::demo
