// Draws a clip's spectrogram. Its texture is a ring buffer of columns, so scrolling computes only the columns that come
// into view. Each frame computes a limited number of them.
#pragma once

#include <kiss_fftr.h>

#include <array>
#include <cstdint>
#include <vector>

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// The OpenGL context must exist from the first draw() until this object is destroyed.
class Spectrogram {
 public:
  Spectrogram();
  Spectrogram(const Spectrogram&) = delete;
  Spectrogram& operator=(const Spectrogram&) = delete;
  ~Spectrogram();

  // Returns whether columns are still missing.
  bool draw(const Document& document, const Box& box, double from_ms, double ms_per_pixel);

 private:
  static constexpr int ring_columns = 2048;
  static constexpr int rows = 128;
  static constexpr int window_samples = 512;

  struct Slot {
    int64_t column = -1;
    int64_t samples = 0;  // This many samples of the column's FFT window had been recorded when it was computed.
  };

  void compute_column(const Clip& clip, int64_t first_sample, int slot);

  kiss_fftr_cfg transform_;
  std::array<float, window_samples> taper_{};
  std::array<int, rows + 1> row_bins_{};  // These are the FFT bins at the edges of the rows, from the lowest row up.
  std::vector<Slot> slots_;
  uint64_t document_id_ = 0;
  double column_ms_ = 0;
  unsigned texture_ = 0;
};

}  // namespace pinna::demo
