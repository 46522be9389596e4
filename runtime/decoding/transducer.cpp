#include "decoding/transducer.h"

#include <algorithm>
#include <utility>

#include "core/integers.h"

namespace pinna {
namespace {

// The joint network's logits start on aligned addresses, whatever the size of the vocabulary.
constexpr int64_t logit_row_alignment = 64;

int64_t frames_left(const TransducerRow& row) { return row.end_frame - row.frame; }

}  // namespace

void TransducerWeights::record_prediction(Program& program, const Tensor& tokens, const Tensor& active,
                                          const Tensor& state) const {
  const int64_t hidden = embedding.cols;
  const auto part = [&](int64_t first, int64_t count) { return state.column_range(first * hidden, count * hidden); };
  program.add(Gather{.x = embedding, .indices = tokens, .axis = Axis::rows, .out = part(0, 1)});
  for (int64_t layer = 0; layer < std::ssize(lstm); ++layer) {
    const Tensor gates = program.scratch(DType::f32, state.rows, 4 * hidden);
    program.add(applied(lstm[layer], part(layer, 2), gates));
    program.add(LstmCell{gates, active, part(1 + std::ssize(lstm) + layer, 1), part(1 + layer, 1)});
  }
}

Tensor TransducerWeights::record_joint(Program& program, const Tensor& frames, const Tensor& state) const {
  const Tensor predicted = program.scratch(DType::f32, state.rows, frames.cols);
  program.add(applied(prediction, state.column_range(std::ssize(lstm) * embedding.cols, embedding.cols), predicted));
  const Tensor sum = program.scratch(DType::f32, frames.rows, frames.cols);
  program.add(Add{.x = frames, .y = predicted, .activation = Activation::relu, .out = sum});
  const int64_t outputs = joint.weights->shape.rows;
  Tensor logits =
      program.scratch(DType::f32, frames.rows, round_up(outputs, logit_row_alignment)).column_range(0, outputs);
  program.add(applied(joint, sum, logits));
  return logits;
}

TransducerDecoder::TransducerDecoder(DeviceQueue& queue, const TransducerWeights& weights, Tensor frames,
                                     int64_t max_sequences)
    : weights_(weights),
      frames_(std::move(frames)),
      asynchronous_(queue.device().capabilities().asynchronous),
      records_(queue.device().tensor(DType::i32, max_sequences, words_of<Record>)),
      states_(queue.device().tensor(DType::f32, max_sequences, weights.state_width())),
      nodes_(queue.device().tensor(DType::i32, TokenAutomaton::capacity, words_of<Node>)),
      edges_(queue.device().tensor(DType::i32, TokenAutomaton::capacity, words_of<Edge>)),
      programs_(queue, arena_, weights.precision) {}

void TransducerDecoder::compile(int64_t sequences, const JobContext& job_context) {
  for (const bool predicts : {true, false}) {
    if (!predicts && asynchronous_) continue;
    programs_.get({sequences, predicts}, job_context,
                  [&](Program& program) { record_step(program, sequences, predicts); });
  }
}

void TransducerDecoder::record_step(Program& program, int64_t rows, bool predicts) const {
  const Tensor records = records_.row_range(0, rows);
  const Tensor state = states_.row_range(0, rows);
  const auto field = [&](size_t offset) { return records.column_range(offset / sizeof(int32_t), 1); };
  if (predicts) {
    weights_.record_prediction(program, field(offsetof(TransducerRow, token)), field(offsetof(TransducerRow, emitted)),
                               state);
  }
  const Tensor frames = program.scratch(DType::f32, rows, frames_.cols);
  program.add(
      Gather{.x = frames_, .indices = field(offsetof(TransducerRow, frame)), .axis = Axis::rows, .out = frames});
  constexpr int64_t row_words = words_of<TransducerRow>;
  program.add(TransducerStep{.logits = weights_.record_joint(program, frames, state),
                             .durations = weights_.device_durations,
                             .nodes = nodes_,
                             .edges = edges_,
                             .blank = weights_.blank,
                             .max_symbols = weights_.max_symbols,
                             .rows = records.column_range(0, row_words),
                             .emissions = records.column_range(row_words, records.cols - row_words)});
}

void TransducerDecoder::upload_automaton(const std::shared_ptr<const TokenAutomaton>& automaton, Device& device) {
  if (!automaton || automaton == uploaded_automaton_) return;
  uploaded_automaton_ = nullptr;
  device.upload(automaton->nodes.data(), nodes_.row_range(0, std::ssize(automaton->nodes)));
  device.upload(automaton->edges.data(), edges_.row_range(0, std::ssize(automaton->edges)));
  uploaded_automaton_ = automaton;
}

// A GPU runs many steps in one submission, which hides the round trip. A device that has none runs one at a time, and
// can then skip the prediction network after a step in which every row chose the blank.
void TransducerDecoder::submit(std::span<Record> records, DeviceLock& device_lock) {
  bool predicts = asynchronous_;
  int64_t most_frames = 0;
  for (const Record& record : records) {
    predicts |= record.row.emitted != 0;
    most_frames = std::max(most_frames, frames_left(record.row));
  }
  CompiledProgram& program = *programs_.find({std::ssize(records), predicts});
  const double fitting = asynchronous_ ? device_lock.allowed_seconds() / program.estimated_seconds() : 1;
  const double useful = std::min<double>(2 * most_frames, max_steps_a_submission);
  const Tensor table = records_.row_range(0, std::ssize(records));
  device_lock.device().upload(records.data(), table);
  device_lock.start(program, static_cast<int>(std::clamp(fitting, 1.0, useful)));
  device_lock.device().download(table, records.data());
}

void TransducerDecoder::decode(std::span<Sequence> sequences, const std::shared_ptr<const TokenAutomaton>& automaton,
                               DeviceLock& device_lock) {
  const Tensor states = states_.row_range(0, std::ssize(sequences));
  std::vector<Record> records;
  std::vector<float> predictions;
  for (const Sequence& sequence : sequences) {
    // The prediction network starts by taking the blank.
    const TransducerRow start{.token = weights_.blank, .emitted = 1, .node = automaton ? 0 : no_node};
    TransducerRow row = sequence.state.prediction.empty() ? start : sequence.state.row;
    row.frame += sequence.first_row;
    row.end_frame = sequence.first_row + sequence.frames;
    row.score = 0;
    records.push_back({row});
    predictions.insert(predictions.end(), sequence.state.prediction.begin(), sequence.state.prediction.end());
    predictions.resize(records.size() * states.cols);
  }
  upload_automaton(automaton, device_lock.device());
  device_lock.device().upload(predictions.data(), states);

  while (std::ranges::any_of(records, [](const Record& record) { return frames_left(record.row) > 0; })) {
    submit(records, device_lock);
    device_lock.yield();
    for (size_t index = 0; index < records.size(); ++index) {
      Record& record = records[index];
      for (Emission emission : std::span(record.emissions).first(std::exchange(record.row.emission_count, 0))) {
        emission.frame -= sequences[index].first_row;
        sequences[index].emissions.push_back(emission);
      }
    }
  }

  device_lock.device().download(states, predictions.data());
  for (size_t index = 0; index < records.size(); ++index) {
    const auto prediction = std::span(predictions).subspan(index * states.cols, states.cols);
    sequences[index].state = {records[index].row, {prediction.begin(), prediction.end()}};
    // A duration may reach past the last frame, into those of the next chunk.
    sequences[index].state.row.frame = -frames_left(records[index].row);
  }
}

}  // namespace pinna
