// Writes small PyTorch checkpoints, opcode by opcode, as torch.save lays them out.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/model_files.h"

namespace pinna::test {

using NamedBytes = std::vector<std::pair<std::string, std::string>>;

inline std::string pickled_int(int64_t value) { return "\x8a\x08" + raw<int64_t>({value}); }

inline std::string pickled_string(const std::string& text) {
  return "X" + raw<int32_t>({static_cast<int32_t>(text.size())}) + text;
}

inline std::string pickled_sizes(const std::vector<int64_t>& sizes) {
  std::string tuple = "(";
  for (const int64_t size : sizes) tuple += pickled_int(size);
  return tuple + "t";
}

// A view of the storage with the key "0". `storage_type` is a name such as "FloatStorage".
inline std::string pickled_tensor(const std::string& storage_type, int64_t offset, const std::vector<int64_t>& shape,
                                  const std::vector<int64_t>& strides) {
  const std::string storage = concat("(", pickled_string("storage"), "ctorch\n", storage_type, "\n",
                                     pickled_string("0"), pickled_string("cuda:0"), pickled_int(0), "tQ");
  return concat("ctorch._utils\n_rebuild_tensor_v2\n(", storage, pickled_int(offset), pickled_sizes(shape),
                pickled_sizes(strides), "\x89", "ccollections\nOrderedDict\n)RtR");
}

// An OrderedDict with a state dict's `_metadata` attribute. The entries' values are already pickled.
inline std::string pickled_dict(const NamedBytes& entries) {
  std::string dict = "ccollections\nOrderedDict\n)R(";
  for (const auto& [key, value] : entries) dict += pickled_string(key) + value;
  return dict + "u}" + pickled_string("_metadata") + "}sb";
}

inline std::string whole_pickle(const std::string& object) { return "\x80\x02" + object + "."; }

// As in PyTorch's archives, the local headers have no sizes, and a data descriptor follows each member.
inline std::string zip_file(const NamedBytes& members, bool zip64 = false) {
  const auto narrow = [zip64](size_t value) { return zip64 ? UINT32_MAX : static_cast<uint32_t>(value); };
  constexpr uint16_t has_descriptor = 8;
  const std::string padding = "FB" + raw<uint16_t>({3}) + "ZZZ";
  std::string file;
  std::string directory;
  for (const auto& [name, bytes] : members) {
    const auto name_length = static_cast<uint16_t>(name.size());
    const std::string wide = raw<uint16_t>({1, 24}) + raw<uint64_t>({bytes.size(), bytes.size(), file.size()});
    const std::string extra = padding + (zip64 ? wide : "");
    const std::string checksum_and_sizes = raw<uint32_t>({0, narrow(bytes.size()), narrow(bytes.size())});
    directory += concat("PK\1\2", raw<uint16_t>({0, 0, has_descriptor, 0, 0, 0}), checksum_and_sizes,
                        raw<uint16_t>({name_length, static_cast<uint16_t>(extra.size()), 0, 0, 0}),
                        raw<uint32_t>({0, narrow(file.size())}), name, extra);
    file += concat("PK\3\4", raw<uint16_t>({0, has_descriptor, 0, 0, 0}), raw<uint32_t>({0, 0, 0}),
                   raw<uint16_t>({name_length, static_cast<uint16_t>(padding.size())}), name, padding, bytes, "PK\7\10",
                   checksum_and_sizes);
  }
  const size_t start = file.size();
  file += directory;
  if (zip64) {
    file += concat("PK\6\6", raw<uint64_t>({44}), raw<uint32_t>({0, 0, 0}),
                   raw<uint64_t>({members.size(), members.size(), directory.size(), start}), "PK\6\7",
                   raw<uint32_t>({0}), raw<uint64_t>({file.size()}), raw<uint32_t>({1}));
  }
  const auto count = static_cast<uint16_t>(narrow(members.size()));
  return concat(file, "PK\5\6", raw<uint16_t>({0, 0, count, count}),
                raw<uint32_t>({narrow(directory.size()), narrow(start)}), raw<uint16_t>({0}));
}

inline std::string zip_checkpoint(const std::string& object, const std::string& storage, bool zip64 = false) {
  return zip_file({{"m/data.pkl", whole_pickle(object)}, {"m/byteorder", "little"}, {"m/data/0", storage}}, zip64);
}

inline std::string legacy_checkpoint(const std::string& object, const std::vector<float>& storage) {
  return concat(whole_pickle("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"), whole_pickle(pickled_int(1001)),
                whole_pickle("}"), whole_pickle(object), whole_pickle("]" + pickled_string("0") + "a"),
                raw<uint64_t>({storage.size()}), raw(storage));
}

}  // namespace pinna::test
