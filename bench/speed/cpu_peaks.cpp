#include "cpu_peaks.h"

#include <algorithm>
#include <cstring>

#include "platform/cpu_features.h"
#include "timing.h"

namespace pinna::bench {
namespace {

constexpr double budget_seconds = 0.1;
constexpr int64_t rounds = 1 << 20;
constexpr int chains = 12;  // This many independent chains hide the latency of a multiply-add.

// Runs a loop of multiply-adds, and returns the number of floating-point operations in the loop.
template <int lanes>
[[gnu::always_inline]] inline double multiply_and_add() {
  using Vector [[gnu::vector_size(4 * lanes)]] = float;
  const volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  Vector sums[chains];
  for (Vector& sum : sums) sum = Vector{} + unknown;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) [[maybe_unused]]
    const volatile Vector kept = sum;
  return 2.0 * lanes * chains * rounds;
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double multiply_and_add_avx512() { return multiply_and_add<16>(); }
[[gnu::target("avx2,fma")]] double multiply_and_add_avx2() { return multiply_and_add<8>(); }
#endif

double multiply_and_add_widest([[maybe_unused]] const CpuFeatures& features) {
#if defined(__x86_64__)
  if (features.avx512) return multiply_and_add_avx512();
  if (features.avx2) return multiply_and_add_avx2();
#endif
  return multiply_and_add<4>();
}

// Reads one byte of each cache line, which makes the processor fetch the whole line.
void read_lines(const std::byte* start, int64_t bytes, int streams) {
  const int64_t stream_bytes = bytes / streams / cpu::cache_line * cpu::cache_line - cpu::stream_gap_bytes;
  for (int64_t offset = 0; offset < stream_bytes; offset += cpu::cache_line) {
    for (int stream = 0; stream < streams; ++stream) {
      [[maybe_unused]] const std::byte kept =
          static_cast<const volatile std::byte*>(start)[stream * stream_bytes + offset];
    }
  }
}

}  // namespace

CpuPeaks::CpuPeaks(int threads, int64_t bytes_beyond_caches)
    : team_(threads > 0 ? threads : default_thread_count(), false), ballast_(bytes_beyond_caches) {
  std::memset(ballast_.data(), 1, ballast_.bytes);
}

double CpuPeaks::flops() {
  const CpuFeatures features = detect_cpu_features();
  const auto sample = [&] {
    return seconds_of([&] { team_.run(team_.size(), [&](int64_t, int) { multiply_and_add_widest(features); }); });
  };
  return team_.size() * multiply_and_add_widest(features) / median_seconds(budget_seconds, sample);
}

double CpuPeaks::bytes_a_second() {
  const int64_t share = ballast_.bytes / team_.size();
  double best = 0;
  for (const int streams : {1, 4, 8}) {
    const auto read = [&](int64_t tile, int) { read_lines(ballast_.data() + tile * share, share, streams); };
    const auto sample = [&] { return seconds_of([&] { team_.run(team_.size(), read); }); };
    best = std::max(best, static_cast<double>(ballast_.bytes) / median_seconds(budget_seconds, sample));
  }
  return best;
}

}  // namespace pinna::bench
