// What a model may ask of a device in order to size its batches and its memory. A model never asks for the device's
// kind or back end.
#pragma once

#include "compute/backend.h"
#include "compute/tensor.h"
#include "core/host_matrix.h"

namespace pinna {

struct DeviceCapabilities {
  // How many encoder windows it takes to fill the device. One window keeps a CPU busy, but not a large GPU.
  int encoder_batch = 1;
  // How many windows are worth decoding at once, if their KV caches are small.
  int parallel_windows = 4;
  // Whether work is queued and runs later, so that several decoder steps in one submission hide the round trip.
  bool asynchronous = true;
  // Whether compiling a program may wait for a driver's compiler, so that a load should compile the usual programs.
  bool compiles_ahead = true;
  // Whether the device quantises the weights of GEMVs itself in `fast`. If not, it takes them as a file would have
  // them.
  bool quantises_gemv_weights = false;
};

// Returns the capabilities of any device of this kind. Inspecting a model uses this without opening a device.
constexpr DeviceCapabilities capabilities_of(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return {.asynchronous = false, .compiles_ahead = false, .quantises_gemv_weights = true};
  if (kind == DeviceKind::discrete_gpu) return {.encoder_batch = 4, .parallel_windows = 8};
  // A software GPU would take minutes over kernels that may never run.
  return {.compiles_ahead = kind != DeviceKind::software_gpu};
}

// Estimates the memory of a matrix of this many values, stored in `format`, once any device has packed it.
constexpr int64_t packed_weight_bytes(int64_t values, WeightFormat format, Precision precision) {
  // Each block of 8-bit values has an f32 scale.
  if (precision == Precision::fast || format == WeightFormat::int8) return values + values / quantised_block * 4;
  return values * (precision == Precision::exact ? 4 : 2);
}

}  // namespace pinna
