// Downloads a model from the Hugging Face hub, or from the mirror that HF_ENDPOINT names.
#pragma once

#include <cstdint>
#include <functional>

#include "cli/common/failure.h"
#include "cli/common/model_store.h"

namespace pinna::demo {

// The hub could not be reached, or did not list the model's files.
class HubUnavailable : public Failure {
 public:
  using Failure::Failure;
};

// The callback runs many times a second, and cancels the download by throwing. The total is 0 until it is known.
using DownloadProgress = std::function<void(uint64_t bytes, uint64_t total_bytes)>;

// The callback gets a sentence for the user, such as why the download is waiting.
using DownloadNote = std::function<void(const std::string& sentence)>;

// The model's folder appears only when each of its files has the hash that the hub lists. If the folder exists, files
// with another hash are replaced. What an earlier attempt fetched or huggingface_hub's cache holds is not fetched
// again, and processes that want the same model take turns.
//
// If the hub is unavailable and huggingface_hub's cache has the whole model, the folder is made from that copy,
// unchecked, before HubUnavailable is thrown.
void download_model(const ModelLocation& model, const DownloadProgress& progress, const DownloadNote& note = {});

}  // namespace pinna::demo
