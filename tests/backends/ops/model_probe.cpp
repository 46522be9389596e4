#include "backends/ops/model_probe.h"

#include <cstddef>

namespace pinna::test {
namespace {

using namespace whisper;

struct TokenRow {
  KvSlot self;
  KvSlot cross;
  int32_t token;
};

template <class Element>
Tensor uploaded(Device& device, DType type, const std::vector<Element>& values, int64_t rows) {
  Tensor tensor = device.tensor(type, rows, std::ssize(values) * words_of<Element> / rows);
  device.upload(values.data(), tensor);
  return tensor;
}

}  // namespace

ModelProbe::ModelProbe(DeviceQueue& queue, const Checkpoint& checkpoint, const Tokenizer& tokenizer,
                       Precision precision)
    : queue_(queue),
      weights_(load_weights(checkpoint, precision, queue, {})),
      caches_(queue, weights_, 1, {}),
      steps_(queue, precision, upload_rules(queue, checkpoint, tokenizer, 1, {}),
             [this](Program& program, const DecoderRows& rows) {
               Network network(program, weights_, queue_.device());
               return network.logits(network.decode(rows, caches_));
             }),
      window_(std::make_shared<const CrossKvLease>(caches_.cross_slots, JobContext().request(), audio_positions)) {}

std::vector<float> ModelProbe::encode(const std::vector<float>& mel) {
  DeviceLock device_lock(queue_, {});
  Device& device = device_lock.device();
  std::vector<KvSlot> slot_mapping(audio_positions);
  for (int32_t position = 0; position < audio_positions; ++position)
    slot_mapping[position] = {window_->slot(), position};
  const Tensor frames = device.tensor(DType::f32, audio_positions, weights_.dimensions.width);

  Program program(weights_.precision);
  Network network(program, weights_, device);
  const Tensor encoded = network.encode(uploaded(device, DType::f32, mel, 2 * audio_positions), 1);
  network.write_frames(encoded, frames);
  network.write_cross_cache(encoded, caches_, uploaded(device, DType::i32, slot_mapping, audio_positions));
  CompiledProgram compiled = queue_.compile(program, arena_, {});
  device_lock.run(compiled);

  std::vector<float> values(frames.rows * frames.cols);
  device.download(frames, values.data());
  return values;
}

std::vector<float> ModelProbe::logits(const TokenIds& tokens, int64_t rows_at_once, int32_t self_slot) {
  DeviceLock device_lock(queue_, {});
  Device& device = device_lock.device();
  const Tensor table = device.tensor(DType::i32, rows_at_once, words_of<TokenRow>);
  Program program(weights_.precision);
  Network network(program, weights_, device);
  network.logits(network.decode({.tokens = field_columns<int32_t>(table, offsetof(TokenRow, token)),
                                 .self_slots = field_columns<KvSlot>(table, offsetof(TokenRow, self)),
                                 .cross_slots = field_columns<KvSlot>(table, offsetof(TokenRow, cross)),
                                 .self_group = rows_at_once,
                                 .cross_group = rows_at_once},
                                caches_));
  CompiledProgram compiled = queue_.compile(program, arena_, {});
  const Tensor out = std::get<Linear>(compiled.ops().back()).out;

  std::vector<float> values(tokens.size() * out.cols);
  std::vector<TokenRow> rows(rows_at_once);
  for (int32_t first = 0; first < std::ssize(tokens); first += static_cast<int32_t>(rows_at_once)) {
    for (int32_t row = 0; row < rows_at_once; ++row) {
      rows[row] = {{self_slot, first + row}, window_->last_key(), tokens.at(first + row)};
    }
    device.upload(rows.data(), table);
    device_lock.run(compiled);
    for (int64_t row = 0; row < out.rows; ++row)
      device.download(out.row_range(row, 1), &values[(first + row) * out.cols]);
  }
  return values;
}

TokenIds ModelProbe::transcribe(const TokenIds& prompt, int beams) {
  const auto search = std::make_shared<Search>(
      window_, caches_.self_slots, JobContext().request(beams),
      SearchOptions{.prompt = prompt, .width = beams, .phase = phase_first_timestamp}, steps_.rules());
  logits(prompt, std::ssize(prompt), search->prompt_slot());
  steps_.run(search, {});
  return search->hypotheses().at(0).tokens;
}

}  // namespace pinna::test
