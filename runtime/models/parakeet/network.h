// Records the FastConformer encoder and its head, for whole clips or for one chunk of each of several streams.
#pragma once

#include "models/parakeet/weights.h"

namespace pinna::parakeet {

// The integers that describe each sequence of a batch, in one table on the device.
class SequenceTable {
 public:
  struct Sequence {
    int64_t feature_frames = 0;
    int64_t first_key = 0;
    int64_t keys = 0;
    int64_t prompt = 0;
  };

  SequenceTable(Device& device, const Config& config, int64_t max_sequences);

  void upload(std::span<const Sequence> sequences, Device& device) const;

  // Each returns i32 [max_sequences, 1].
  Tensor first_keys() const { return field(0); }
  Tensor keys() const { return field(1); }
  Tensor prompts() const { return field(2); }
  Tensor frames_before_stage(int64_t stage) const { return field(leading_fields + stage); }

 private:
  static constexpr int64_t leading_fields = 3;

  Tensor field(int64_t index) const { return table_.row_range(index * max_sequences_, max_sequences_); }

  const Config& config_;
  const int64_t max_sequences_;
  const Tensor table_;
};

// Returns how many values a stream keeps between chunks of this size: for each layer, the keys and values of the frames
// that the next chunk attends to, and the last inputs of its convolution.
int64_t stream_cache_size(const Config& config, int64_t chunk);

class Network {
 public:
  Network(Program& program, const ModelWeights& weights, const Device& device, const SequenceTable& table,
          int64_t sequences);

  // Takes [sequences * feature frames, mels], and returns the first layer's input as f32 [sequences * frames, width].
  Tensor subsample(const Tensor& features);

  // Runs the first `layers` layers on whole clips, in place. Clips that are longer than the window need the
  // `upload_sinusoids` for their number of frames.
  void encode_clips(const Tensor& x, int64_t layers, const Tensor& sinusoids);
  // Runs all layers on a chunk of each stream, in place, and updates `caches`, which has a row for each stream.
  void encode_chunks(const Tensor& x, const Tensor& caches);

  // Writes f32 [x's rows, Config::head_width].
  void head(const Tensor& x, const Tensor& out);

 private:
  struct Caches {
    Tensor attention;
    Tensor convolution;
  };

  Tensor activations(int64_t rows, int64_t cols) { return program_.scratch(activation_type_, rows, cols); }
  Tensor of_batch(const Tensor& field) const { return field.row_range(0, sequences_); }
  Tensor project(const Tensor& x, const Linear& layer);
  void add_projection(const Tensor& x, Linear layer, const Tensor& residual);
  void subsample_group(const Tensor& features, int64_t first, int64_t count, const Tensor& out);
  Tensor after_cache(const Tensor& x, const Tensor& cache);
  void add_attention(const Tensor& x, const ConformerLayer& layer, const Tensor& cache, const Tensor& sinusoids);
  void add_convolution(const Tensor& x, const ConformerLayer& layer, const Tensor& cache);
  void add_layer(const Tensor& x, const ConformerLayer& layer, const Caches& caches, const Tensor& sinusoids);

  Program& program_;
  const ModelWeights& weights_;
  const Config& config_;
  const DType activation_type_;
  const SequenceTable& table_;
  const int64_t sequences_;
};

}  // namespace pinna::parakeet
