// The geometry of a convolution in one or two dimensions, which im2col and the depthwise convolution share. What a
// model fixes is in specialisation constants, so that dividing by it is cheap.

#include "common.glsl"
#include "tensor.glsl"
#include "sequences.glsl"

layout(constant_id = 20) const uint CHANNELS = 1;
layout(constant_id = 21) const uint TIME_KERNEL = 1;
layout(constant_id = 22) const uint TIME_STRIDE = 1;
layout(constant_id = 23) const uint TIME_DILATION = 1;
layout(constant_id = 24) const uint FREQUENCY_KERNEL = 1;
layout(constant_id = 25) const uint FREQUENCY_STRIDE = 1;
layout(constant_id = 26) const uint FREQUENCY_DILATION = 1;
layout(constant_id = 27) const uint FREQUENCY_PADDING = 0;
layout(constant_id = 28) const uint WIDTH = 1;
layout(constant_id = 29) const uint OUT_WIDTH = 1;
layout(constant_id = 30) const uint COLUMNS = 1;
// Each thread computes the same quad (four consecutive columns) of this many consecutive output frames.
layout(constant_id = 31) const uint OWN_FRAMES = 1;
layout(constant_id = 32) const uint ACTIVATION = 0;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(5);
  uint sequences;
  uint frames;
  uint out_frames;
  uint time_padding;
  // If a sequence is cut into pieces, x starts at this frame of it.
  uint first_frame;
} op;

INPUT(0, x)
TABLE(1, lengths, readonly)
// Only the depthwise convolution has weights and a bias.
INPUT(2, weights)
INPUT(3, bias)
OUTPUT(4, result)

const uint TAPS = TIME_KERNEL * FREQUENCY_KERNEL;

// The thread's quad in the first of its output frames.
struct Place {
  uint sequence, frame, frequency, column;
  // The sequence has this many frames in x that are not padding.
  uint real_frames;
};

// Returns false if the thread lies past the end of the result.
bool find_own_place(out Place place) {
  const uint ROW_QUADS = (COLUMNS + 3) / 4;
  const uint index = group_index() * THREADS + thread_index();
  const uint run = index / ROW_QUADS / OUT_WIDTH, runs = ceil_div(op.out_frames, OWN_FRAMES);
  place = Place(run / runs, run % runs * OWN_FRAMES, index / ROW_QUADS % OUT_WIDTH, index % ROW_QUADS * 4, 0);
  if (place.sequence >= op.sequences) return false;
  place.real_frames = max(length_of(place.sequence, op.first_frame + op.frames), op.first_frame) - op.first_frame;
  return true;
}

// Finds the row of x that a tap of one of the thread's frames reads. If the tap reads padding, this returns false and
// row 0. In the padding before an axis the unsigned index wraps around, so one comparison rejects both ends.
bool find_input(Place place, uint own_frame, uint tap, out uint row) {
  const uint frame = place.frame * TIME_STRIDE - op.time_padding +
                     (own_frame * TIME_STRIDE + tap / FREQUENCY_KERNEL * TIME_DILATION);
  const uint frequency =
      place.frequency * FREQUENCY_STRIDE + tap % FREQUENCY_KERNEL * FREQUENCY_DILATION - FREQUENCY_PADDING;
  const bool is_real = frame < place.real_frames && frequency < WIDTH;
  row = is_real ? (place.sequence * op.frames + frame) * WIDTH + frequency : 0;
  return is_real;
}

void store_frame(Place place, uint own_frame, vec4 quad) {
  const uint frame = place.frame + own_frame;
  if (frame < op.out_frames) {
    result_store4((place.sequence * op.out_frames + frame) * OUT_WIDTH + place.frequency, place.column, COLUMNS, quad);
  }
}
