#include "models/whisper/step_pass.h"

#include <algorithm>
#include <cstddef>

#include "core/integers.h"

namespace pinna::whisper {
namespace {

constexpr int max_rows = 64;

// Small batches get a program of their own size, since an idle row still costs arithmetic.
int program_searches(int searches, int width) {
  return searches <= 4 ? searches : std::min(static_cast<int>(round_up(searches, 4)), max_rows / width);
}

// Several steps hide the state's round trip to a GPU; a search that ends early wastes the rest of them.
int steps_a_submission(const DeviceLock& device_lock, const CompiledProgram& program) {
  if (device_lock.device().info().kind == DeviceKind::cpu) return 1;
  const double fitting = device_lock.allowed_seconds() / program.estimated_seconds();
  return static_cast<int>(std::clamp(fitting, 1.0, double{max_steps_a_submission}));
}

}  // namespace

StepPass::StepPass(Workspace& workspace, Rules rules, DeviceLock& device_lock)
    : workspace_(workspace),
      rules_(std::move(rules)),
      table_(device_lock.device().tensor(DType::i32, max_rows, words_of<StepRecord>)),
      uploaded_automata_(workspace.windows) {
  records_.reserve(max_rows);
}

void StepPass::run(const std::shared_ptr<Search>& search, const JobContext& job_context) {
  Batcher<Search>::Ticket ticket(job_context.live() ? live_batcher_ : file_batcher_, search);
  if (!ticket.wait_to_lead(job_context.stop)) return;
  DeviceLock device_lock(workspace_.queue, job_context);
  while (true) {
    submit(ticket.next_batch(max_rows / search->width()), device_lock);
    ticket.release_finished();
    if (search->finished()) return;
    device_lock.yield();
  }
}

void StepPass::submit(const Batcher<Search>::Batch& batch, DeviceLock& device_lock) {
  const int width = batch.front()->width();
  const int searches = program_searches(static_cast<int>(batch.size()), width);
  CompiledProgram& program = program_for(searches, width, batch.front()->uses_beams(), device_lock);

  records_.clear();
  for (const auto& search : batch) {
    upload_automaton(*search, device_lock.device());
    records_.insert(records_.end(), search->records().begin(), search->records().end());
  }
  records_.resize(static_cast<size_t>(searches) * width);
  const Tensor table = table_.row_range(0, std::ssize(records_));
  device_lock.device().upload(records_.data(), table);
  device_lock.start(program, steps_a_submission(device_lock, program));
  device_lock.device().download(table, records_.data());

  for (size_t index = 0; index < batch.size(); ++index) {
    batch[index]->advance(std::span(records_).subspan(index * width, width));
  }
}

// Each window slot has its own part of the tables, and the indices are moved there.
void StepPass::upload_automaton(const Search& search, Device& device) {
  std::shared_ptr<const TokenAutomaton>& uploaded = uploaded_automata_[search.window().slot()];
  if (!search.automaton() || uploaded == search.automaton()) return;
  const int32_t base = search.window().slot() * TokenAutomaton::capacity;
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

CompiledProgram& StepPass::program_for(int searches, int width, bool beams, DeviceLock& device_lock) {
  const auto record = [&](Program& program, Network& network) {
    const Tensor table = table_.row_range(0, searches * width);
    const Tensor rows = field_columns<DecodeRow>(table, offsetof(StepRecord, row));
    const Tensor choices = field_columns<decltype(StepRecord::choices)>(table, offsetof(StepRecord, choices));
    const Tensor beam_indirection =
        field_columns<decltype(StepRecord::beam_indirection)>(table, offsetof(StepRecord, beam_indirection));
    // Samples end one by one, so unlike beams they cannot be a group: its first row must be the last to go idle.
    const DecoderRows input{.tokens = field_columns<int32_t>(rows, offsetof(DecodeRow, token)),
                            .self_slots = field_columns<KvSlot>(rows, offsetof(DecodeRow, self)),
                            .cross_slots = field_columns<KvSlot>(rows, offsetof(DecodeRow, cross)),
                            .audio_group = beams ? width : 1,
                            .beam_indirection = width > 1 ? beam_indirection : Tensor{}};
    const Tensor logits = network.logits(network.decode(input, workspace_.caches));
    const Tensor candidates = program.scratch(DType::i32, table.rows, (beams ? width + 1 : 1) * words_of<Candidate>);
    program.add(ProcessLogits{logits, rows, rules_, candidates});
    if (beams) {
      program.add(BeamSelect{candidates, rows, width, rules_, beam_indirection, choices});
    } else {
      program.add(AppendToken{candidates, rows, rules_, choices});
    }
  };
  return programs_.get({searches, width, beams}, device_lock, workspace_, arena_, record);
}

}  // namespace pinna::whisper
