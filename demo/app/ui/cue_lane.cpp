#include "demo/app/ui/cue_lane.h"

#include <algorithm>
#include <cmath>

#include "cli/common/text.h"
#include "demo/app/ui/speaker_label.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float grab_distance = 5;
// When the view is zoomed out further than this, cues are too narrow to be told apart, and only their faults are
// marked.
constexpr double most_ms_per_unit = 250;

bool shows_cues(const TimeAxis& axis) { return axis.ms_per_pixel * px(100) / 100 <= most_ms_per_unit; }

// Where two cues touch, the pointer gets the edge of the one that it is in.
std::optional<Edge> edge_near(const EditableTranscript& transcript, const TimeAxis& axis, float x) {
  std::optional<Edge> nearest;
  float least = px(grab_distance);
  const size_t here = transcript.segment_at(axis.time_at(x));
  for (const Edge edge : {Edge{here, true}, Edge{here, false}, Edge{here + 1, true}}) {
    if (edge.segment >= transcript.size()) continue;
    const Segment& cue = transcript[edge.segment];
    const float distance = std::abs(axis.x_of(edge.is_start ? cue.from_ms : cue.to_ms) - x);
    if (distance >= least) continue;
    least = distance;
    nearest = edge;
  }
  return nearest;
}

}  // namespace

bool CueLane::take_mouse(Document& document, const TimeAxis& axis) {
  const float x = ImGui::GetIO().MousePos.x;
  if (edge_ && edge_->segment >= document.transcript.size()) {
    edge_.reset();
    dragged_ms_.reset();
  }
  const bool is_dragged = edge_ && (dragged_ms_ || std::abs(x - ImGui::GetIO().MouseClickedPos[0].x) >= px(2));
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated()) {
    if (is_dragged) dragged_ms_ = reachable_ms(document, *edge_, std::llround(axis.time_at(x)));
  } else {
    if (is_dragged && ImGui::IsItemDeactivated()) move_edge(document, *edge_, std::llround(axis.time_at(x)));
    dragged_ms_.reset();
    edge_ = ImGui::IsItemHovered() && shows_cues(axis) ? edge_near(document.transcript, axis, x) : std::nullopt;
  }
  if (edge_) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  return edge_.has_value();
}

TimeSpan CueLane::span_of(const EditableTranscript& transcript, size_t index) const {
  TimeSpan span{transcript[index].from_ms, transcript[index].to_ms};
  if (!dragged_ms_) return span;
  if (edge_->segment == index) (edge_->is_start ? span.from_ms : span.to_ms) = *dragged_ms_;
  if (*edge_ == Edge{index + 1, true}) span.to_ms = std::min(span.to_ms, *dragged_ms_);
  if (*edge_ == Edge{index - 1, false}) span.from_ms = std::max(span.from_ms, *dragged_ms_);
  return span;
}

void CueLane::draw(const Document& document, const TimeAxis& axis, const Box& lane, float top,
                   std::span<const size_t> faulty) const {
  const EditableTranscript& transcript = document.transcript;
  if (!shows_cues(axis)) {
    label(lane, "Zoom in to see the cues", TextStyle::small, colour::faint, Align::centre);
    float last = -1;
    for (const size_t index : faulty) {
      if (index >= transcript.size()) break;
      const float x = std::round(axis.x_of(transcript[index].from_ms));
      if (x >= lane.left && x < lane.right && std::exchange(last, x) != x)
        fill({x, lane.bottom - px(3), x + 1, lane.bottom}, colour::caution);
    }
    return;
  }
  ImGui::PushClipRect({lane.left, top}, lane.max(), true);
  for (size_t index = transcript.segment_at(axis.from_ms); index < transcript.size(); ++index) {
    const TimeSpan span = span_of(transcript, index);
    Box box{std::round(axis.x_of(span.from_ms)), lane.top, std::round(axis.x_of(span.to_ms)), lane.bottom};
    if (box.left > lane.right) break;
    const ImU32 tint = std::ranges::binary_search(faulty, index)
                           ? colour::caution
                           : speaker_colour(transcript, transcript[index].speaker);
    fill(box.inset(box.width() > 4 ? 1 : 0, 0), faded(tint, 48), px(3));
    for (const bool is_start : {true, false}) {
      const bool is_held = edge_ == Edge{index, is_start};
      const float x = is_start ? box.left : box.right - px(is_held ? 2 : 1);
      fill({x, top, x + px(is_held ? 2 : 1), lane.bottom}, is_held ? colour::text : faded(tint, 110));
    }
    box = Box{std::max(box.left, lane.left), box.top, std::min(box.right, lane.right), box.bottom}.inset(px(6), 0);
    if (box.width() >= px(30))
      label(box, single_line(trimmed(transcript[index].text)), TextStyle::small, colour::text, Align::start);
  }
  ImGui::PopClipRect();
  if (dragged_ms_) show_tooltip(timestamp(*dragged_ms_));
}

}  // namespace pinna::demo
