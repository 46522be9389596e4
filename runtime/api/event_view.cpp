#include "api/event_view.h"

#include "core/text.h"

namespace pinna {
namespace {

static_assert(static_cast<int>(EventType::unspoken) == PINNA_EVENT_UNSPOKEN);
static_assert(static_cast<int>(ErrorCode::script_mismatch) == PINNA_ERROR_SCRIPT_MISMATCH);
static_assert(static_cast<int>(BackendId::vulkan) == PINNA_BACKEND_VULKAN);
static_assert(static_cast<int>(DeviceKind::software_gpu) == PINNA_DEVICE_SOFTWARE_GPU);

template <class Item>
pinna_array array_of(const std::vector<Item>& items) {
  return {items.data(), items.size(), sizeof(Item)};
}

pinna_device device_view(const DeviceInfo& info, const std::string& kernel_sets) {
  return {.backend = static_cast<pinna_backend>(info.backend),
          .index = info.index,
          .kind = static_cast<pinna_device_kind>(info.kind),
          .memory_bytes = static_cast<uint64_t>(info.memory_bytes),
          .name = info.name.c_str(),
          .kernel_sets = kernel_sets.c_str(),
          .driver = info.driver.c_str()};
}

pinna_precision precision_view(Precision precision) {
  if (precision == Precision::exact) return PINNA_PRECISION_EXACT;
  return precision == Precision::fast ? PINNA_PRECISION_FAST : PINNA_PRECISION_BALANCED;
}

}  // namespace

ModelView::ModelView(ModelDescription description)
    : description_(std::move(description)),
      codes_(join(description_.info.language_codes, " ")),
      names_(join(description_.info.language_names, ",")),
      kernel_sets_(description_.device ? join(description_.device->kernel_sets, " ") : "") {
  const ModelInfo& info = description_.info;
  if (description_.device) device_ = device_view(*description_.device, kernel_sets_);
  info_ = {.mels = info.mels,
           .width = info.width,
           .heads = info.heads,
           .encoder_layers = info.encoder_layers,
           .decoder_layers = info.decoder_layers,
           .vocabulary = info.vocabulary,
           .parallel_windows = info.parallel_windows,
           .precision = precision_view(info.precision),
           .memory_bytes = static_cast<uint64_t>(info.memory_bytes),
           .name = info.name.c_str(),
           .languages = codes_.c_str(),
           .language_names = names_.c_str(),
           .device = description_.device ? &device_ : nullptr,
           .family = info.family.c_str(),
           .capabilities = info.capabilities,
           .frames_per_second = info.frames_per_second,
           .window_frames = info.window_frames,
           .max_tokens = info.max_tokens};
}

EventView::EventView(const Event& event) {
  const Segment& content = event.content;
  for (const Token& token : content.tokens) {
    tokens_.push_back({token.id, token.probability, token.from_ms, token.to_ms, token.text.c_str(), token.special});
  }
  for (const Word& word : content.words) {
    std::vector<pinna_letter>& letters = letters_.emplace_back();
    for (const Letter& letter : word.letters) {
      letters.push_back({letter.text.c_str(), letter.from_ms, letter.to_ms, letter.probability});
    }
    words_.push_back({word.text.c_str(), word.from_ms, word.to_ms, word.probability, word.speaker.c_str(),
                      array_of(letters), word.unspoken});
  }
  for (const SlotValue& slot : event.command.phrase.slots) {
    slots_.push_back({slot.name.c_str(), slot.text.c_str(), slot.number.value_or(0), slot.number.has_value()});
  }
  for (const DeviceEntry& entry : event.devices) {
    devices_.push_back(device_view(entry.info, kernel_sets_.emplace_back(join(entry.info.kernel_sets, " "))));
    if (!entry.unavailable.empty()) devices_.back().unavailable = entry.unavailable.c_str();
  }
  if (event.model) model_.emplace(*event.model);
  if (const std::optional<DeviceCheck>& check = event.device_check) {
    for (const auto& [name, error, tolerance] : check->kernels) {
      kernel_errors_.push_back({name, static_cast<float>(error), static_cast<float>(tolerance)});
    }
    device_check_ = {array_of(kernel_errors_), check->rates.flops, check->rates.bytes};
  }
  const auto frame_width = static_cast<size_t>(event.frame_width);
  view_ = {.size = sizeof(pinna_event),
           .type = static_cast<pinna_event_type>(event.type),
           .status = event.error ? static_cast<pinna_status>(*event.error) : pinna_status{PINNA_OK},
           .job = event.job,
           .text = content.text.c_str(),
           .from_ms = content.from_ms,
           .to_ms = content.to_ms,
           .progress = event.progress,
           .probability = event.probability,
           .mean_logprob = content.mean_logprob,
           .no_speech_probability = content.no_speech_probability,
           .no_speech = event.no_speech,
           .command = event.type == EventType::command ? event.command.phrase.command : 0,
           .tokens = array_of(tokens_),
           .words = array_of(words_),
           .frames = {event.frames.data(), frame_width > 0 ? event.frames.size() / frame_width : 0,
                      frame_width * sizeof(float)},
           .devices = array_of(devices_),
           .model_info = model_ ? model_->get() : nullptr,
           .command_list = event.command_list,
           .language = content.language.c_str(),
           .device_check = event.device_check ? &device_check_ : nullptr,
           .heard = event.command.heard.c_str(),
           .slot_values = array_of(slots_),
           .speaker = content.speaker.c_str(),
           .line = content.line};
}

}  // namespace pinna
