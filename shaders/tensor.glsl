// Loads and stores for tensors of any type and alignment. They work on 32-bit words, so the device needs no 16-bit
// storage.
//
// Kernels access tensors by quads: a quad is four consecutive elements of a row, held in a vec4. A quad may overhang
// either end of its row (a column below 0 wraps around to a large unsigned number). Elements loaded from outside the
// row are garbage, and stores there are dropped. Loads clamp their address instead of branching, so that many can be in
// flight at once.

// A binding's format is a specialisation constant that holds its element type and two flags:
//   ALIGNED      every quad that the kernel accesses starts on a multiple of four elements, so it is one vector load.
//   WHOLE_QUADS  in addition, no quad straddles an end of its row.
// An optional tensor that was left out has the format ABSENT, which has no type.
const uint F32 = 1, F16 = 2, BF16 = 3, I32 = 4, TYPE_MASK = 7, ALIGNED = 8, WHOLE_QUADS = 16;
const uint ABSENT = ALIGNED | WHOLE_QUADS;

bool is_16_bit(uint format) { return (format & TYPE_MASK) == F16 || (format & TYPE_MASK) == BF16; }

// Rounds a float to nearest, ties to even, so that its lowest `dropped` bits are zero, and returns its bits.
uint round_bits(float value, uint dropped) {
  const uint bits = floatBitsToUint(value);
  const uint rounded = bits + (1u << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
  return is_nan(value) ? 0x7fc00000u : rounded >> dropped << dropped;
}

// Rounds a value within f16's range to the nearest f16. Adding and then subtracting a number 2^13 times as large drops
// the 13 mantissa bits that f16 lacks. packHalf2x16 followed by unpackHalf2x16 would not do, because a compiler may
// cancel the pair.
float round_small_to_f16(float value) {
  const float large = max(uintBitsToFloat(floatBitsToUint(value) & 0x7f800000u), exp2(-14.0)) * (1.5 * exp2(13.0));
  precise float rounded = (value + large) - large;
  return rounded;
}

// Returns the bits of the nearest f16. Magnitudes of 65520 and above round to infinity. Only finite values go through
// packHalf2x16, because SwiftShader's garbles the others.
uint f16_bits(float value) {
  const uint special = is_nan(value) ? 0x7e00u : abs(value) >= 65520.0 ? 0x7c00u : 0u;
  const uint size = special != 0 ? special : packHalf2x16(vec2(round_small_to_f16(abs(value)), 0.0));
  return size | floatBitsToUint(value) >> 16 & 0x8000u;
}

// Packs two floats into one word of f16 or bf16, rounding to nearest.
uint pack_pair(uint format, vec2 pair) {
  if ((format & TYPE_MASK) == BF16) return round_bits(pair.x, 16) >> 16 | round_bits(pair.y, 16);
  return PACKS_TO_NEAREST ? packHalf2x16(pair) : f16_bits(pair.x) | f16_bits(pair.y) << 16;
}

vec2 unpack_pair(uint format, uint word) {
  return (format & TYPE_MASK) == BF16 ? uintBitsToFloat(uvec2(word << 16, word & 0xffff0000u)) : unpackHalf2x16(word);
}

uvec2 pack_quad(uint format, vec4 quad) { return uvec2(pack_pair(format, quad.xy), pack_pair(format, quad.zw)); }
vec4 unpack_quad(uint format, uvec2 words) { return vec4(unpack_pair(format, words.x), unpack_pair(format, words.y)); }

// Replaces the elements of a quad that lie outside its row with `otherwise`.
vec4 inside_or(vec4 quad, uint column, uint columns, float otherwise) {
  return mix(vec4(otherwise), quad, lessThan(column + uvec4(0, 1, 2, 3), uvec4(columns)));
}

// Assembles an unaligned quad of 32-bit elements from the two aligned quads that it overlaps. It starts `phase % 4`
// elements into `low`. shift_pairs does the same for 16-bit elements.
uvec4 shift_words(uvec4 low, uvec4 high, uint phase) {
  const uvec4 even = (phase & 2) != 0 ? uvec4(low.zw, high.xy) : low;
  return (phase & 1) != 0 ? uvec4(even.yzw, (phase & 2) != 0 ? high.z : high.x) : even;
}

uvec2 shift_pairs(uvec2 low, uvec2 high, uint phase) {
  const uvec3 even = (phase & 2) != 0 ? uvec3(low.y, high) : uvec3(low, high.x);
  return (phase & 1) != 0 ? even.xy >> 16 | even.yz << 16 : even.xy;
}

// Declares a binding as an array of 32-bit words, with name_format, name_index(row, column) and name_int(row, column).
#define TABLE(number, name, access)                                               \
  layout(constant_id = number) const uint name##_format = ABSENT;                 \
  layout(binding = number) access buffer name##_binding { uint name##_words[]; }; \
  uint name##_index(uint row, uint column) {                                      \
    return op.views[number].offset + row * op.views[number].stride + column;      \
  }                                                                               \
  int name##_int(uint row, uint column) { return int(name##_words[name##_index(row, column)]); }

// Declares aliases of a binding for 8-byte and 16-byte accesses.
#define VECTOR_VIEWS(number, name, access)                                        \
  layout(binding = number) access buffer name##_by_8 { uvec2 name##_8_bytes[]; }; \
  layout(binding = number) access buffer name##_by_16 { uvec4 name##_16_bytes[]; };

// This gives the number of elements before column 0 at which a row's first quad must start for its quads to be aligned.
#define SHIFT_OF(name, row) ((name##_format & WHOLE_QUADS) != 0 ? 0 : name##_index(row, 0) % 4)

// Declares a TABLE that can be read as floats: name_load(row, column) returns an element, and name_load4(row, column,
// columns) a quad of a row that has `columns` elements. An ABSENT tensor's quads are zeros.
#define LOADED(number, name, access)                                                               \
  TABLE(number, name, access)                                                                      \
  VECTOR_VIEWS(number, name, access)                                                               \
  float name##_load(uint row, uint column) {                                                       \
    const uint index = name##_index(row, column);                                                  \
    if (!is_16_bit(name##_format)) return uintBitsToFloat(name##_words[index]);                    \
    return unpack_pair(name##_format, name##_words[index / 2] >> (index % 2 * 16)).x;              \
  }                                                                                                \
  vec4 name##_load4(uint row, uint column, uint columns) {                                         \
    if (name##_format == ABSENT) return vec4(0);                                                   \
    const uint index = name##_index(row, column), last = name##_index(row, columns - 1);           \
    const uint low = min(index, last) / 4, high = min(index + 3, last) / 4;                        \
    if (is_16_bit(name##_format)) {                                                                \
      uvec2 pairs = name##_8_bytes[low];                                                           \
      if ((name##_format & ALIGNED) == 0) pairs = shift_pairs(pairs, name##_8_bytes[high], index); \
      return unpack_quad(name##_format, pairs);                                                    \
    }                                                                                              \
    uvec4 words = name##_16_bytes[low];                                                            \
    if ((name##_format & ALIGNED) == 0) words = shift_words(words, name##_16_bytes[high], index);  \
    return uintBitsToFloat(words);                                                                 \
  }

#define INPUT(number, name) LOADED(number, name, readonly)
// This declares an input without `readonly`, for software prefetching. A compiler may move a load from a read-only
// binding down past branches to its first use, which would undo the prefetch.
#define PREFETCHED_INPUT(number, name) LOADED(number, name, )

// Declares a TABLE that can be written as floats, with name_store(row, column, value) and name_store4(row, column,
// columns, quad). A single 16-bit element is stored with atomics, because another thread may be writing the other half
// of its word.
#define OUTPUT(number, name)                                                                     \
  TABLE(number, name, )                                                                          \
  VECTOR_VIEWS(number, name, )                                                                   \
  void name##_store(uint row, uint column, float value) {                                        \
    const uint index = name##_index(row, column), shift = index % 2 * 16;                        \
    if (is_16_bit(name##_format)) {                                                              \
      atomicAnd(name##_words[index / 2], 0xffff0000u >> shift);                                  \
      atomicOr(name##_words[index / 2], pack_pair(name##_format, vec2(value, 0)) << shift);      \
    } else {                                                                                     \
      name##_words[index] = floatBitsToUint(value);                                              \
    }                                                                                            \
  }                                                                                              \
  void name##_store4(uint row, uint column, uint columns, vec4 quad) {                           \
    const uint index = name##_index(row, column);                                                \
    const bool whole = (name##_format & WHOLE_QUADS) != 0;                                       \
    if (column < columns && (whole || index % 4 == 0 && column + 3 < columns)) {                 \
      if (is_16_bit(name##_format)) {                                                            \
        name##_8_bytes[index / 4] = pack_quad(name##_format, quad);                              \
      } else {                                                                                   \
        name##_16_bytes[index / 4] = floatBitsToUint(quad);                                      \
      }                                                                                          \
    } else if (!whole && is_16_bit(name##_format) && column < columns && column + 3 < columns) { \
      const bool odd = index % 2 != 0;                                                           \
      name##_words[index / 2 + 1] = pack_pair(name##_format, odd ? quad.yz : quad.zw);           \
      if (!odd) name##_words[index / 2] = pack_pair(name##_format, quad.xy);                     \
      if (odd) {                                                                                 \
        name##_store(row, column, quad.x);                                                       \
        name##_store(row, column + 3, quad.w);                                                   \
      }                                                                                          \
    } else if (!whole) {                                                                         \
      [[dont_unroll]] for (uint i = 0; i < 4; ++i, quad = quad.yzwx) {                           \
        if (column + i < columns) name##_store(row, column + i, quad.x);                         \
      }                                                                                          \
    }                                                                                            \
  }
