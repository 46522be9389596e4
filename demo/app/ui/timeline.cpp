#include "demo/app/ui/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/common/text.h"
#include "demo/app/ui/speaker_label.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr double closest_ms_per_pixel = 0.5;
constexpr double live_span_ms = 15000;
constexpr double cue_span_ms = 30000;
constexpr double zoom_step = 2;
constexpr double wheel_zoom_step = 1.3;
// The waveform's gain is limited to this peak level, so that a silent room is not drawn as a loud one.
constexpr float quietest_full_height = 0.05F;

int64_t tick_interval(double least_ms) {
  for (const int64_t ms :
       {100, 200, 500, 1000, 2000, 5000, 10000, 15000, 30000, 60000, 120000, 300000, 600000, 900000, 1800000}) {
    if (ms >= least_ms) return ms;
  }
  constexpr int64_t hour_ms = 3600000;
  return static_cast<int64_t>(std::ceil(least_ms / hour_ms)) * hour_ms;
}

// Returns the first speech span that ends after `ms`.
auto speech_from(const Document& document, double ms) {
  return std::ranges::upper_bound(document.speech, static_cast<int64_t>(ms), {}, &TimeSpan::to_ms);
}

void draw_level_meter(Box box, float level) {
  constexpr int cells = 24;
  constexpr float meter_range_db = 54;
  const float lit = cells * (1 + 20 * std::log10(std::max(level, 1e-6F)) / meter_range_db);
  const float step = std::floor(box.width() / cells);
  for (int cell = 0; cell < cells; ++cell) {
    const ImU32 tint = cell >= cells - 1 ? colour::danger : cell >= cells - 4 ? colour::caution : colour::accent;
    fill(box.cut_left(step - px(2), px(2)), cell < lit ? tint : colour::hovered, px(1));
  }
}

}  // namespace

void Timeline::zoom_about(double ms, double factor, const Document& document) {
  const double fitting = std::max<double>(document.duration_ms(), 1000) / plot_.width();
  const double x = (ms - from_ms_) / ms_per_pixel_;
  ms_per_pixel_ = std::max(std::min(ms_per_pixel_ / factor, fitting), std::min(closest_ms_per_pixel, fitting));
  fitted_ = ms_per_pixel_ >= fitting;
  from_ms_ = ms - x * ms_per_pixel_;
}

void Timeline::place_view(const App& app, const Document& document) {
  const double duration_ms = document.duration_ms();
  if (std::exchange(document_id_, document.id) != document.id) {
    fitted_ = true;
    has_zoomed_to_cues_ = false;
  }
  if (document.status == Document::Status::recording) {
    ms_per_pixel_ = live_span_ms / plot_.width();
    from_ms_ = std::max(duration_ms - live_span_ms, 0.0);
    return;
  }
  const int64_t playhead_ms = app.player().position_ms();
  const double factor = std::exchange(pending_zoom_, 1);
  if (fitted_) ms_per_pixel_ = INFINITY;
  zoom_about(from_ms_, 1, document);
  zoom_about(std::clamp<double>(playhead_ms, from_ms_, time_at(plot_.right)), factor, document);
  // The cues of a long recording are too narrow to work on, so the view zooms in when they are first shown.
  const bool shows_cues = app.settings().subtitles && duration_ms > 2 * cue_span_ms;
  if (std::exchange(has_zoomed_to_cues_, shows_cues) != shows_cues && shows_cues && fitted_)
    zoom_about(playhead_ms, duration_ms / cue_span_ms, document);

  // When the playhead moves out of view, the view jumps so that the playhead is near its left edge.
  const double span_ms = plot_.width() * ms_per_pixel_;
  const bool moved = std::exchange(last_playhead_ms_, playhead_ms) != playhead_ms;
  if (moved && (playhead_ms < from_ms_ || playhead_ms > from_ms_ + span_ms)) from_ms_ = playhead_ms - span_ms / 10;
  from_ms_ = std::clamp(from_ms_, 0.0, std::max(duration_ms - span_ms, 0.0));
}

void Timeline::take_mouse(App& app, Document& document, const Box& box) {
  clickable(box, "timeline");
  if (document.status == Document::Status::recording) return;
  const ImGuiIO& io = ImGui::GetIO();
  const double pointed_ms = time_at(std::clamp(io.MousePos.x, plot_.left, plot_.right - 1));
  const bool holds_edge = app.settings().subtitles && cue_lane_.take_mouse(document, axis());
  if (ImGui::IsItemActive() && !holds_edge) app.seek(pointed_ms);
  if (!ImGui::IsItemHovered()) return;
  if (io.MouseWheel != 0 && !io.KeyShift) zoom_about(pointed_ms, std::pow(wheel_zoom_step, io.MouseWheel), document);
  from_ms_ -= (io.MouseWheelH + (io.KeyShift ? io.MouseWheel : 0)) * px(60) * ms_per_pixel_;
}

void Timeline::draw_ruler(const Box& box) const {
  const int64_t interval = tick_interval(px(76) * ms_per_pixel_);
  for (int64_t ms = std::ceil(from_ms_ / interval) * interval; x_of(ms) < box.right; ms += interval) {
    const float x = std::round(x_of(ms));
    fill({x, box.top + px(4), x + 1, plot_.bottom}, colour::line);
    const std::string text = short_time(ms) + (interval < 1000 ? fmt::format(".{}", ms / 100 % 10) : "");
    const Box place{x + px(5), box.top, box.right, box.bottom};
    if (text_size(text, TextStyle::small).x <= place.width()) label(place, text, TextStyle::small, colour::muted);
  }
}

// The bars are aligned to a grid in time, not in pixels, so that they do not shimmer as the view scrolls.
void Timeline::draw_waveform(const Document& document) {
  const EditableTranscript& transcript = document.transcript;
  const float step = px(3);
  const double bar_ms = step * ms_per_pixel_;
  const double first_ms = std::ceil(from_ms_ / bar_ms) * bar_ms;
  const double end_ms = std::min<double>(time_at(plot_.right), document.clip->duration_ms());
  peaks_.resize(std::max((end_ms - first_ms) / bar_ms, 0.0));
  document.clip->peaks(first_ms * samples_per_ms, bar_ms * samples_per_ms, peaks_);
  const float gain = plot_.height() / 2 / std::max(document.clip->loudest(), quietest_full_height);
  const float middle = std::round(plot_.middle());
  float x = std::round(x_of(first_ms));
  for (size_t bar = 0; bar < peaks_.size(); ++bar, x += step) {
    const double ms = first_ms + bar * bar_ms;
    const auto speech = speech_from(document, ms);
    const bool spoken = (speech != document.speech.end() && speech->from_ms < ms + bar_ms) ||
                        ms >= document.speaking_since_ms.value_or(INT64_MAX);
    const float half = std::max(std::round(peaks_[bar] * gain), px(1));
    const ImU32 voice = transcript.speakers().empty()
                            ? colour::accent
                            : speaker_colour(transcript, transcript[transcript.segment_at(ms)].speaker);
    fill({x, middle - half, x + px(2), middle + half}, spoken ? voice : colour::faint);
  }
}

// Speech spans that would touch on the screen are drawn as one. Speech that gave no text is drawn over them in the
// warning colour.
void Timeline::draw_speech(const Document& document, const Box& strip) const {
  const auto draw_span = [&strip](float left, float right, ImU32 tint = faded(colour::accent, 120)) {
    left = std::clamp(left, strip.left, strip.right);
    fill({left, strip.top, std::clamp(right, left + 1, strip.right + 1), strip.bottom}, tint, strip.height() / 2);
  };
  if (document.speaking_since_ms) draw_span(x_of(*document.speaking_since_ms), x_of(document.duration_ms()));
  for (auto span = speech_from(document, from_ms_);
       span != document.speech.end() && x_of(span->from_ms) < strip.right;) {
    const float left = x_of(span->from_ms);
    float right = left;
    for (; span != document.speech.end() && x_of(span->from_ms) <= right + 1; ++span)
      right = std::max(x_of(span->to_ms), right);
    draw_span(left, right);
  }
  for (const TimeSpan& span : document.info.untranscribed) {
    if (x_of(span.to_ms) > strip.left && x_of(span.from_ms) < strip.right)
      draw_span(x_of(span.from_ms), x_of(span.to_ms), colour::caution);
  }
}

void Timeline::draw_scroller(const Document& document, const Box& track) {
  if (fitted_ || track.width() < px(40)) return;
  const double ms_per_track_pixel = document.duration_ms() / static_cast<double>(track.width());
  const double span_ms = plot_.width() * ms_per_pixel_;
  clickable(track, "scroller");
  if (ImGui::IsItemActive()) from_ms_ = (ImGui::GetIO().MousePos.x - track.left) * ms_per_track_pixel - span_ms / 2;
  const Box rail = track.inset(0, track.height() / 2 - px(3));
  const float width = std::max<float>(span_ms / ms_per_track_pixel, px(10));
  const float left =
      std::max(rail.left, std::min<float>(rail.left + from_ms_ / ms_per_track_pixel, rail.right - width));
  fill(rail, colour::control, px(3));
  fill({left, rail.top, left + width, rail.bottom}, ImGui::IsItemHovered() ? colour::muted : colour::faint, px(3));
}

void Timeline::draw_controls(App& app, const Document& document, Box row) {
  Settings settings = app.settings();
  for (const bool spectrogram : {true, false}) {
    const Button view{spectrogram ? "Spectrum" : "Wave", Icon::none, "Ctrl+G",
                      settings.spectrogram == spectrogram ? Button::Look::plain : Button::Look::quiet};
    if (!view.draw(row.cut_right(view.width(), px(2)))) continue;
    settings.spectrogram = spectrogram;
    app.change_settings(settings);
  }
  if (const Recorder* recorder = app.recorder(); recorder != nullptr && &recorder->document() == &document) {
    draw_icon(Icon::record, row.cut_left(px(16), px(gap)).centre(), px(16),
              recorder->listening() ? colour::danger : colour::faint);
    label(row.cut_left(px(60)), short_time(document.duration_ms()), TextStyle::strong, colour::text);
    return draw_level_meter(row.cut_left(std::min(px(170), row.width())).inset(0, px(10)),
                            recorder->listening() ? recorder->level() : 0);
  }

  row.cut_right(px(gap));
  if (Button{"", Icon::plus, "Zoom in (+, or the wheel)", Button::Look::quiet}.draw(row.cut_right(px(control_height))))
    zoom(zoom_step);
  if (Button{"", Icon::minus, "Zoom out (-)", Button::Look::quiet, !fitted_}.at_right(row)) zoom(1 / zoom_step);
  const bool playing = app.player().playing();
  if (Button{"", playing ? Icon::pause : Icon::play, "Play or pause (Space)", Button::Look::plain, app.can_play()}
          .at_left(row)) {
    app.toggle_playback();
  }
  const std::string total = short_time(document.duration_ms());
  const int64_t ms = app.player().position_ms();
  const std::string fraction = app.settings().subtitles ? fmt::format(".{:03}", ms % 1000) : "";
  const std::string times = fmt::format("{}{} / {}", short_time(ms), fraction, total);
  row.cut_left(px(4));
  label(row.cut_left(px(16 + 15.0F * total.size() + 7.0F * fraction.size()), px(gap)), times, TextStyle::time,
        colour::muted);
  draw_scroller(document, row);
}

bool Timeline::draw(App& app, Document& document, Box box, std::span<const size_t> faulty) {
  fill(box, colour::surface, px(corner + 3));
  box = box.inset(px(14), px(10));
  const Box controls = box.cut_bottom(px(control_height), px(gap));
  const Box whole = box;
  const Box ruler = box.cut_top(px(20), px(4));
  const Box lane = app.settings().subtitles ? box.cut_bottom(px(22), px(4)) : Box(box).cut_bottom(0);
  const Box strip = box.cut_bottom(px(4), px(4));
  plot_ = box;
  if (plot_.width() < 1) return false;

  draw_controls(app, document, controls);
  take_mouse(app, document, whole);
  place_view(app, document);
  draw_ruler(ruler);
  const bool unfinished = app.settings().spectrogram && spectrogram_.draw(document, plot_, from_ms_, ms_per_pixel_);
  if (!app.settings().spectrogram) draw_waveform(document);
  draw_speech(document, strip);
  if (app.settings().subtitles) cue_lane_.draw(document, axis(), lane, plot_.top, faulty);

  const float x = std::round(x_of(app.player().position_ms()));
  if (document.status != Document::Status::recording && x >= plot_.left && x <= plot_.right + 1) {
    fill({x - px(1), plot_.top, x + px(1), lane.bottom}, colour::text);
    ImGui::GetWindowDrawList()->AddCircleFilled({x, plot_.top}, px(4), colour::text);
  }
  return unfinished;
}

}  // namespace pinna::demo
