#include "decoding/step_runner.h"

#include <algorithm>
#include <cstddef>

#include "core/integers.h"

namespace pinna {
namespace {

constexpr int max_rows = 64;

// Several steps in one submission hide the state's round trip to a GPU, but a search that ends early wastes the rest.
int steps_a_submission(const DeviceLock& device_lock, const CompiledProgram& program) {
  if (!device_lock.device().capabilities().asynchronous) return 1;
  const double fitting = device_lock.allowed_seconds() / program.estimated_seconds();
  return static_cast<int>(std::clamp(fitting, 1.0, double{max_steps_a_submission}));
}

}  // namespace

StepRunner::StepRunner(DeviceQueue& queue, Precision precision, Rules rules, RecordDecoder record_decoder)
    : queue_(queue),
      rules_(std::move(rules)),
      record_decoder_(std::move(record_decoder)),
      table_(queue.device().tensor(DType::i32, max_rows, words_of<StepRecord>)),
      programs_(queue, arena_, precision),
      uploaded_automata_(rules_.nodes.rows / TokenAutomaton::capacity) {
  records_.reserve(max_rows);
}

// Up to four searches get a program of exactly their size, since an idle row still costs arithmetic. Larger batches are
// rounded up to a multiple of four, which bounds the number of programs.
StepRunner::BatchShape StepRunner::shape_of(const Batch& batch) {
  const int searches = static_cast<int>(batch.size());
  const int width = batch.front()->width();
  return {.searches = searches <= 4 ? searches : std::min(static_cast<int>(round_up(searches, 4)), max_rows / width),
          .width = width,
          .beams = batch.front()->uses_beams()};
}

void StepRunner::compile(const BatchShape& shape, const JobContext& job_context) {
  programs_.get(shape, job_context, [&](Program& program) { record_step(program, shape); });
}

void StepRunner::compile_ahead(int width, bool uses_beams, const JobContext& job_context) {
  compile({.searches = 1, .width = width, .beams = uses_beams}, job_context);
}

void StepRunner::run(const std::shared_ptr<Search>& search, const JobContext& job_context) {
  Batcher<Search>::Ticket ticket(job_context.live() ? live_batcher_ : file_batcher_, search);
  if (!ticket.wait_to_lead(job_context.stop)) return;
  const size_t most_searches = max_rows / search->width();
  // The batch changes as searches join and end. When it takes a shape that has no program yet, the inner loop gives up
  // the device, and the outer one compiles that program.
  for (BatchShape shape = shape_of(ticket.next_batch(most_searches));;) {
    compile(shape, job_context);
    for (DeviceLock device_lock(queue_, job_context);; device_lock.yield()) {
      const Batch batch = ticket.next_batch(most_searches);
      shape = shape_of(batch);
      CompiledProgram* program = programs_.find(shape);
      if (program == nullptr) break;
      submit(batch, *program, device_lock);
      ticket.release_finished();
      if (search->finished()) return;
    }
  }
}

void StepRunner::submit(const Batch& batch, CompiledProgram& program, DeviceLock& device_lock) {
  const BatchShape shape = shape_of(batch);
  records_.clear();
  for (const auto& search : batch) {
    upload_automaton(*search, device_lock.device());
    records_.insert(records_.end(), search->records().begin(), search->records().end());
  }
  records_.resize(static_cast<size_t>(shape.searches) * shape.width);
  const Tensor table = table_.row_range(0, std::ssize(records_));
  device_lock.device().upload(records_.data(), table);
  device_lock.start(program, steps_a_submission(device_lock, program));
  device_lock.device().download(table, records_.data());

  for (size_t index = 0; index < batch.size(); ++index) {
    batch[index]->advance(std::span(records_).subspan(index * shape.width, shape.width));
  }
}

// Each cross KV slot has its own part of the node and edge tables, so an automaton's indices are offset to point there.
void StepRunner::upload_automaton(const Search& search, Device& device) {
  std::shared_ptr<const TokenAutomaton>& uploaded = uploaded_automata_[search.encoded().slot()];
  if (!search.automaton() || uploaded == search.automaton()) return;
  const int32_t base = search.encoded().slot() * TokenAutomaton::capacity;
  TokenAutomaton moved = *search.automaton();
  for (Node& node : moved.nodes) {
    node.first_edge += base;
    if (node.fallback != no_node) node.fallback += base;
  }
  for (Edge& edge : moved.edges) edge.next += base;
  uploaded = nullptr;
  device.upload(moved.nodes.data(), rules_.nodes.row_range(base, std::ssize(moved.nodes)));
  device.upload(moved.edges.data(), rules_.edges.row_range(base, std::ssize(moved.edges)));
  uploaded = search.automaton();
}

void StepRunner::record_step(Program& program, const BatchShape& shape) const {
  const Tensor table = table_.row_range(0, shape.searches * shape.width);
  const Tensor rows = field_columns<DecodeRow>(table, offsetof(StepRecord, row));
  const Tensor choices = field_columns<decltype(StepRecord::choices)>(table, offsetof(StepRecord, choices));
  const Tensor beam_indirection =
      field_columns<decltype(StepRecord::beam_indirection)>(table, offsetof(StepRecord, beam_indirection));
  // Beams read their cross keys as a group, but samples cannot: they end one by one, and CachedAttention needs a
  // group's first row to stay active until all have ended.
  const Tensor logits =
      record_decoder_(program, {.tokens = field_columns<int32_t>(rows, offsetof(DecodeRow, token)),
                                .self_slots = field_columns<KvSlot>(rows, offsetof(DecodeRow, self)),
                                .cross_slots = field_columns<KvSlot>(rows, offsetof(DecodeRow, cross)),
                                .cross_group = shape.beams ? shape.width : 1,
                                .beam_indirection = shape.width > 1 ? beam_indirection : Tensor{}});
  const int top_k = shape.beams ? shape.width + 1 : 1;
  const Tensor candidates = program.scratch(DType::i32, table.rows, top_k * words_of<Candidate>);
  program.add(ProcessLogits{logits, rows, rules_, candidates});
  if (shape.beams) {
    program.add(BeamSelect{candidates, rows, shape.width, rules_, beam_indirection, choices});
  } else {
    program.add(AppendToken{candidates, rows, rules_, choices});
  }
}

}  // namespace pinna
