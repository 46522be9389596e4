// Downloads a model from the Hugging Face hub, or from the mirror that HF_ENDPOINT names.
#pragma once

#include <cstdint>
#include <functional>

#include "cli/common/failure.h"
#include "cli/common/model_store.h"

namespace pinna::demo {

// The hub did not say what the model's files are.
class HubUnavailable : public Failure {
 public:
  using Failure::Failure;
};

// Called many times a second; the total is 0 until it is known. It cancels the download by throwing.
using DownloadProgress = std::function<void(uint64_t bytes, uint64_t total_bytes)>;

// The model's folder appears only when each of its files has the hash that the hub lists; if it is there already,
// the files that do not are replaced. What an earlier try fetched is kept, and processes take turns.
void download_model(const ModelLocation& model, const DownloadProgress& progress);

}  // namespace pinna::demo
