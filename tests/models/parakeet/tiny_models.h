// The tiny models in data/, which train.py has written, and what transformers makes of four clips with them.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdio>
#include <sndfile.hh>

#include "backends/backends.h"
#include "core/error.h"
#include "core/text.h"
#include "formats/json.h"
#include "support/test_data.h"

namespace pinna::test {

inline constexpr std::array card_clips = {"002", "003", "004", "005"};
inline constexpr int64_t step_ms = 80;

inline std::string tiny_parakeet(const std::string& name) {
  return environment_or("PINNA_TEST_PARAKEET", PINNA_PARAKEET_DATA) + "/" + name;
}

struct Expected : JsonFile {
  explicit Expected(const std::string& model) : JsonFile(tiny_parakeet(model) + "/expected.json") {}
  const Json& operator[](std::string_view clip) const { return root().at(clip); }
};

inline std::vector<float> card_samples(const std::string& clip) {
  SndfileHandle file(speech_file("cards/" + clip + ".wav"));
  std::vector<float> samples(file.frames());
  REQUIRE(file.read(samples.data(), file.frames()) > 0);
  return samples;
}

// Returns the back end that PINNA_TEST_BACKEND names, with its first device. A software GPU counts only if
// PINNA_TEST_SOFTWARE_GPU is set. Without a device, the program ends as skipped.
inline std::pair<Backend, DeviceInfo> find_device_under_test() {
  constexpr int skipped = 77;
  const std::string wanted = environment_or("PINNA_TEST_BACKEND", "cpu");
  for (const Backend& backend : all_backends()) {
    if (lower_case(name_of(backend.id)) != wanted) continue;
    try {
      for (const DeviceInfo& device : backend.list_devices()) {
        if (device.kind != DeviceKind::software_gpu || std::getenv("PINNA_TEST_SOFTWARE_GPU") != nullptr)
          return {backend, device};
      }
    } catch (const Error& error) {
      std::puts(error.what());
    }
  }
  std::printf("skipped: there is no %s device\n", wanted.c_str());
  std::exit(skipped);
}

inline const std::pair<Backend, DeviceInfo>& device_under_test() {
  static const std::pair<Backend, DeviceInfo> found = find_device_under_test();
  return found;
}

// train.py keeps every 37th value.
inline double relative_l2(std::span<const float> values, const Json& sampled) {
  constexpr int64_t spacing = 37;
  REQUIRE((std::ssize(values) + spacing - 1) / spacing == std::ssize(sampled.items()));
  double error = 0;
  double size = 0;
  for (size_t index = 0; index < sampled.items().size(); ++index) {
    const double expected = sampled.items()[index].number();
    error += std::pow(values[index * spacing] - expected, 2);
    size += expected * expected;
  }
  return std::sqrt(error / size);
}

}  // namespace pinna::test
