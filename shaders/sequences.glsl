// Reads the optional tables that give a number of frames for each sequence of a batch.

// This gives a sequence's entry of the TABLE `name`, clamped to between 0 and `frames`, or `otherwise` without a table.
#define FRAME_COUNT(name, sequence, frames, otherwise) \
  (name##_format == ABSENT ? (otherwise) : min(uint(max(name##_int(sequence, 0), 0)), frames))

// This gives the number of a sequence's frames that are not padding. The kernel declares a TABLE named `lengths`.
#define length_of(sequence, frames) FRAME_COUNT(lengths, sequence, frames, frames)
