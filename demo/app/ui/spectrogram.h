// A clip's spectrogram, as a texture that is a ring of columns: scrolling computes only the columns that come into
// view, and no frame computes more than a few.
#pragma once

#include <kiss_fftr.h>

#include <array>
#include <cstdint>
#include <vector>

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// It needs the OpenGL context from its first draw() on.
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
    int64_t samples = 0;  // how many of its window the clip had then
  };

  void compute_column(const Clip& clip, int64_t first_sample, int slot);

  kiss_fftr_cfg transform_;
  std::array<float, window_samples> taper_{};
  std::array<int, rows + 1> row_bins_{};  // from the lowest row up
  std::vector<Slot> slots_;
  uint64_t document_id_ = 0;
  double column_ms_ = 0;
  unsigned texture_ = 0;
};

}  // namespace pinna::demo
