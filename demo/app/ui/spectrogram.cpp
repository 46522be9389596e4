#include "demo/app/ui/spectrogram.h"

#include <SDL_opengl.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr int most_columns_per_frame = 48;
constexpr float range_db = 62;
constexpr float loudest_db = 30;  // This is about the level of the strongest FFT bin in full-scale speech.

// Maps a level from 0 to 1 onto a gradient that runs from the panel's background to nearly white.
ImU32 heat(float level) {
  constexpr std::array stops{colour::surface, rgb(0x1d3547), rgb(0x22707c), colour::accent, rgb(0xf4f7d9)};
  const float place = std::clamp(level, 0.0F, 0.999F) * (stops.size() - 1);
  const auto low = static_cast<size_t>(place);
  ImU32 mixed = 0;
  for (const int shift : {0, 8, 16, 24}) {
    mixed |= static_cast<ImU32>(std::lerp(stops[low] >> shift & 255, stops[low + 1] >> shift & 255, place - low))
             << shift;
  }
  return mixed;
}

}  // namespace

Spectrogram::Spectrogram() : transform_(kiss_fftr_alloc(window_samples, 0, nullptr, nullptr)) {
  for (int i = 0; i < window_samples; ++i) taper_[i] = std::pow(std::sin(std::numbers::pi * i / window_samples), 2);
  // The rows are spaced roughly as on the mel scale, which gives the frequencies of speech most of the height.
  for (int row = 0; row <= rows; ++row)
    row_bins_[row] = 1 + (window_samples / 2.0 - 1) * (std::pow(9.0, 1.0 * row / rows) - 1) / 8;
}

Spectrogram::~Spectrogram() {
  kiss_fftr_free(transform_);
  if (texture_ != 0) glDeleteTextures(1, &texture_);
}

void Spectrogram::compute_column(const Clip& clip, int64_t first_sample, int slot) {
  std::array<float, window_samples> samples{};
  clip.read(first_sample, samples);
  const float gain = 1 / std::max(clip.loudest(), 0.05F);
  for (int i = 0; i < window_samples; ++i) samples[i] *= taper_[i] * gain;
  std::array<kiss_fft_cpx, window_samples / 2 + 1> bins{};
  kiss_fftr(transform_, samples.data(), bins.data());

  std::array<ImU32, rows> pixels{};
  for (int row = 0; row < rows; ++row) {
    float power = 1e-12F;
    for (int bin = row_bins_[row]; bin <= std::max(row_bins_[row], row_bins_[row + 1] - 1); ++bin) {
      power = std::max(power, bins[bin].r * bins[bin].r + bins[bin].i * bins[bin].i);
    }
    pixels[rows - 1 - row] = heat(1 + (10 * std::log10(power) - loudest_db) / range_db);
  }
  glTexSubImage2D(GL_TEXTURE_2D, 0, slot, 0, 1, rows, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
}

bool Spectrogram::draw(const Document& document, const Box& box, double from_ms, double ms_per_pixel) {
  const bool is_new = texture_ == 0;
  if (is_new) glGenTextures(1, &texture_);
  glBindTexture(GL_TEXTURE_2D, texture_);
  if (is_new) {
    const std::vector<ImU32> blank(size_t{ring_columns} * rows, colour::surface);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, ring_columns, rows, 0, GL_RGBA, GL_UNSIGNED_BYTE, blank.data());
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  }
  const double column_ms = ms_per_pixel * std::max(px(1), std::ceil(box.width() / (ring_columns - 2)));
  if (document.id != document_id_ || column_ms != column_ms_) slots_.assign(ring_columns, {});
  document_id_ = document.id;
  column_ms_ = column_ms;

  const double first = from_ms / column_ms;
  const double last = first + box.width() * ms_per_pixel / column_ms;
  const int64_t clip_size = document.clip->size();
  int budget = most_columns_per_frame;
  for (auto column = static_cast<int64_t>(first); column <= last && budget > 0; ++column) {
    const int64_t first_sample = std::max<int64_t>(column * column_ms * samples_per_ms - window_samples / 2.0, 0);
    const Slot wanted{column, std::clamp<int64_t>(clip_size - first_sample, 0, window_samples)};
    Slot& slot = slots_[column % ring_columns];
    if (slot.column == wanted.column && slot.samples == wanted.samples) continue;
    compute_column(*document.clip, first_sample, column % ring_columns);
    slot = wanted;
    --budget;
  }
  const float left = std::fmod(first, ring_columns) / ring_columns;
  ImGui::GetWindowDrawList()->AddImage(texture_id(texture_), box.min(), box.max(), {left, 0},
                                       {left + static_cast<float>(last - first) / ring_columns, 1});
  return budget == 0;
}

}  // namespace pinna::demo
