// Tensors of any type and alignment, on devices without 16-bit storage. The unit of work is a quad: four neighbours in
// a row. A quad may hang over either end of its row (columns wrap around below 0): what is loaded there means nothing,
// and nothing is stored there. Loads never branch, so that many can be in flight.

// A binding's format is its type and two flags. IN_PHASE: the kernel's quads lie at aligned addresses. WHOLE: and none
// hangs over an end of its row.
const uint F32 = 1, F16 = 2, BF16 = 3, I32 = 4, TYPE_MASK = 7, IN_PHASE = 8, WHOLE = 16;
const uint ABSENT = IN_PHASE | WHOLE;

bool is_16_bit(uint format) { return (format & TYPE_MASK) == F16 || (format & TYPE_MASK) == BF16; }

// Rounds to nearest, ties to even, to a float whose lowest `dropped` bits are zeros.
uint round_bits(float value, uint dropped) {
  const uint bits = floatBitsToUint(value);
  const uint rounded = bits + (1u << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
  return is_nan(value) ? 0x7fc00000u : rounded >> dropped << dropped;
}

// The nearest f16's value, within f16's range: that is what survives in a sum 2^13 times as large. Packing and
// unpacking would not do, since a compiler may cancel the two.
float round_small_to_f16(float value) {
  const float large = max(uintBitsToFloat(floatBitsToUint(value) & 0x7f800000u), exp2(-14.0)) * (1.5 * exp2(13.0));
  precise float rounded = (value + large) - large;
  return rounded;
}

float round_to_f16(float value) {
  const float size = mix(round_small_to_f16(abs(value)), -MINUS_INFINITY, abs(value) >= 65520.0);
  return uintBitsToFloat(floatBitsToUint(size) | floatBitsToUint(value) & 0x80000000u);
}

uint pack_pair(uint format, vec2 pair) {
  if ((format & TYPE_MASK) == BF16) return round_bits(pair.x, 16) >> 16 | round_bits(pair.y, 16);
  return packHalf2x16(PACKS_TO_NEAREST ? pair : vec2(round_to_f16(pair.x), round_to_f16(pair.y)));
}

vec2 unpack_pair(uint format, uint word) {
  return (format & TYPE_MASK) == BF16 ? uintBitsToFloat(uvec2(word << 16, word & 0xffff0000u)) : unpackHalf2x16(word);
}

uvec2 pack_quad(uint format, vec4 quad) { return uvec2(pack_pair(format, quad.xy), pack_pair(format, quad.zw)); }
vec4 unpack_quad(uint format, uvec2 words) { return vec4(unpack_pair(format, words.x), unpack_pair(format, words.y)); }

// Replaces the part of a quad that is outside its row.
vec4 inside_or(vec4 quad, uint column, uint columns, float otherwise) {
  return mix(vec4(otherwise), quad, lessThan(column + uvec4(0, 1, 2, 3), uvec4(columns)));
}

// The quad that starts `phase` elements into the first of two aligned ones.
uvec4 shift_words(uvec4 low, uvec4 high, uint phase) {
  const uvec4 even = (phase & 2) != 0 ? uvec4(low.zw, high.xy) : low;
  return (phase & 1) != 0 ? uvec4(even.yzw, (phase & 2) != 0 ? high.z : high.x) : even;
}

uvec2 shift_pairs(uvec2 low, uvec2 high, uint phase) {
  const uvec3 even = (phase & 2) != 0 ? uvec3(low.y, high) : uvec3(low, high.x);
  return (phase & 1) != 0 ? even.xy >> 16 | even.yz << 16 : even.xy;
}

// A binding as words, with name_format, name_index(row, column) and name_int(row, column).
#define TABLE(slot, name, access)                                                                                   \
  layout(constant_id = slot) const uint name##_format = ABSENT;                                                     \
  layout(binding = slot) access buffer name##_binding { uint name##_words[]; };                                     \
  uint name##_index(uint row, uint column) { return op.views[slot].offset + row * op.views[slot].stride + column; } \
  int name##_int(uint row, uint column) { return int(name##_words[name##_index(row, column)]); }

#define VECTOR_VIEWS(slot, name, access)                                        \
  layout(binding = slot) access buffer name##_by_8 { uvec2 name##_8_bytes[]; }; \
  layout(binding = slot) access buffer name##_by_16 { uvec4 name##_16_bytes[]; };

// How far before column 0 a row's quads must start to be in phase.
#define SHIFT_OF(name, row) ((name##_format & WHOLE) != 0 ? 0 : name##_index(row, 0) % 4)

// Adds name_load(row, column) and name_load4(row, column, columns).
#define LOADED(slot, name, access)                                                                  \
  TABLE(slot, name, access)                                                                         \
  VECTOR_VIEWS(slot, name, access)                                                                  \
  float name##_load(uint row, uint column) {                                                        \
    const uint index = name##_index(row, column);                                                   \
    if (!is_16_bit(name##_format)) return uintBitsToFloat(name##_words[index]);                     \
    return unpack_pair(name##_format, name##_words[index / 2] >> (index % 2 * 16)).x;               \
  }                                                                                                 \
  vec4 name##_load4(uint row, uint column, uint columns) {                                          \
    if (name##_format == ABSENT) return vec4(0);                                                    \
    const uint index = name##_index(row, column), last = name##_index(row, columns - 1);            \
    const uint low = min(index, last) / 4, high = min(index + 3, last) / 4;                         \
    if (is_16_bit(name##_format)) {                                                                 \
      uvec2 pairs = name##_8_bytes[low];                                                            \
      if ((name##_format & IN_PHASE) == 0) pairs = shift_pairs(pairs, name##_8_bytes[high], index); \
      return unpack_quad(name##_format, pairs);                                                     \
    }                                                                                               \
    uvec4 words = name##_16_bytes[low];                                                             \
    if ((name##_format & IN_PHASE) == 0) words = shift_words(words, name##_16_bytes[high], index);  \
    return uintBitsToFloat(words);                                                                  \
  }

#define INPUT(slot, name) LOADED(slot, name, readonly)
// For loads with branches between them and their use, past which a compiler delays those of a read-only binding.
#define PREFETCHED_INPUT(slot, name) LOADED(slot, name, )

// Adds name_store(row, column, value) and name_store4(row, column, columns, quad). Half a word is stored by atomics,
// since the other half may be another thread's.
#define OUTPUT(slot, name)                                                                       \
  TABLE(slot, name, )                                                                            \
  VECTOR_VIEWS(slot, name, )                                                                     \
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
    const bool whole = (name##_format & WHOLE) != 0;                                             \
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
      if (odd) name##_store(row, column, quad.x), name##_store(row, column + 3, quad.w);         \
    } else if (!whole) {                                                                         \
      [[dont_unroll]] for (uint i = 0; i < 4; ++i, quad = quad.yzwx) {                           \
        if (column + i < columns) name##_store(row, column + i, quad.x);                         \
      }                                                                                          \
    }                                                                                            \
  }
