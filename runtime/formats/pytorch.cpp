// A checkpoint is a pickle and a set of storages, which are flat arrays of values outside the pickle. The pickle gives
// each tensor as a view of a storage: an offset, a shape and strides. Several tensors may share one storage.
#include "formats/pytorch.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/pickle.h"
#include "formats/zip.h"

namespace pinna {
namespace {

using PickleKind = PickleValue::Kind;

constexpr int max_dict_depth = 32;
constexpr size_t max_key_bytes = 512;

struct StorageType {
  std::string_view name;
  int64_t value_bytes;
  std::optional<StoredType> stored_type;  // empty for the types that weights never have
};

constexpr StorageType storage_types[] = {{"torch.FloatStorage", 4, StoredType::f32},
                                         {"torch.HalfStorage", 2, StoredType::f16},
                                         {"torch.BFloat16Storage", 2, StoredType::bf16},
                                         {"torch.DoubleStorage", 8, StoredType::f64},
                                         {"torch.LongStorage", 8},
                                         {"torch.IntStorage", 4},
                                         {"torch.ShortStorage", 2},
                                         {"torch.CharStorage", 1},
                                         {"torch.ByteStorage", 1},
                                         {"torch.BoolStorage", 1}};

const StorageType* find_storage_type(std::string_view name) {
  const auto* found = std::ranges::find(storage_types, name, &StorageType::name);
  return found != std::end(storage_types) ? found : nullptr;
}

// The arguments of these functions begin with the storage, the offset, the shape and the strides.
bool rebuilds_tensor(std::string_view name) {
  return name == "torch._utils._rebuild_tensor" || name == "torch._utils._rebuild_tensor_v2";
}

// The first argument of these functions is a tensor.
bool rebuilds_parameter(std::string_view name) {
  return name == "torch._utils._rebuild_parameter" || name == "torch._utils._rebuild_parameter_with_state";
}

// This function rebuilds a tensor that has Python attributes. Its first and third arguments are the function and the
// arguments that rebuild the bare tensor.
constexpr std::string_view rebuild_from_type = "torch._tensor._rebuild_from_type_v2";

bool is_tensor_global(std::string_view name) {
  return find_storage_type(name) != nullptr || rebuilds_tensor(name) || rebuilds_parameter(name) ||
         name == rebuild_from_type || name == "torch.Tensor" || name == "torch.Size";
}

// Returns an item of a tuple that must be there, and must be of the given kind.
const PickleValue& item_of(const File& file, const PickleValue& tuple, size_t index, PickleKind kind) {
  if (index >= tuple.items.size() || tuple.items[index]->kind != kind) {
    refuse(file, "is damaged: it describes a tensor or a storage wrongly");
  }
  return *tuple.items[index];
}

struct StorageId {
  const StorageType& type;
  const std::string& key;
};

// A storage's persistent id is the tuple ("storage", type, key, device, count of values). The legacy format adds a
// sixth item, which has been None since PyTorch 1.0.
StorageId parse_storage_id(const File& file, const PickleValue& persistent_id) {
  constexpr size_t legacy_view = 5;
  const PickleValue& id = item_of(file, persistent_id, 0, PickleKind::sequence);
  if (id.items.size() > legacy_view) item_of(file, id, legacy_view, PickleKind::none);
  const std::string& type_name = item_of(file, id, 1, PickleKind::global).text;
  const StorageType* type = find_storage_type(type_name);
  if (type == nullptr) refuse(file, "is damaged: it has a storage of the type ", type_name);
  const std::string& key = item_of(file, id, 2, PickleKind::string).text;
  if (key.size() > max_key_bytes) refuse(file, "is damaged: a storage's key has ", key.size(), " bytes");
  return {*type, key};
}

// Where each storage lies in the file, by its key.
using Storages = ZipDirectory;

// Collects the tensors and integers of a checkpoint's nested dicts.
class DictWalker {
 public:
  DictWalker(std::shared_ptr<const File> file, Storages storages)
      : file_(std::move(file)), storages_(std::move(storages)) {}

  PyTorchCheckpoint collect(const PickleValue& root) {
    if (root.kind != PickleKind::dict) refuse(*file_, "holds no dict of tensors, such as a model's state_dict()");
    add_dict(root, "", 1);
    return std::move(checkpoint_);
  }

 private:
  // Shared dicts can make a small pickle expand exponentially, so the entries visited are counted.
  static constexpr int64_t max_entries = 1 << 17;

  void add_dict(const PickleValue& dict, const std::string& prefix, int depth) {
    if (depth > max_dict_depth) fail(ErrorCode::limit, file_->name(), ": nests dicts over ", max_dict_depth, " deep");
    for (size_t i = 0; i < dict.items.size(); i += 2) {
      if (++entries_ > max_entries) fail(ErrorCode::limit, file_->name(), ": has over ", max_entries, " dict entries");
      const PickleValue& key = *dict.items[i];
      const PickleValue& value = *dict.items[i + 1];
      if (key.kind != PickleKind::string || prefix.size() + key.text.size() > max_key_bytes) continue;
      const std::string name = prefix + key.text;
      if (value.kind == PickleKind::dict) add_dict(value, name + ".", depth + 1);
      if (value.kind == PickleKind::integer) checkpoint_.integers[name] = value.integer;
      if (value.kind == PickleKind::call) add_call(name, value);
    }
  }

  void add_call(const std::string& name, const PickleValue& outer_call) {
    const bool parameter = rebuilds_parameter(outer_call.items[0]->text);
    const PickleValue& call = parameter ? item_of(*file_, *outer_call.items[1], 0, PickleKind::call) : outer_call;
    const PickleValue* function = call.items[0];
    const PickleValue* arguments = call.items[1];
    if (function->text == rebuild_from_type) {
      function = &item_of(*file_, *arguments, 0, PickleKind::global);
      arguments = &item_of(*file_, *arguments, 2, PickleKind::sequence);
    }
    if (rebuilds_tensor(function->text)) add_view(name, *arguments);
  }

  std::vector<int64_t> parse_sizes(const PickleValue& arguments, size_t index) const {
    constexpr size_t max_rank = 8;
    const PickleValue& tuple = item_of(*file_, arguments, index, PickleKind::sequence);
    if (tuple.items.size() > max_rank) fail(ErrorCode::limit, file_->name(), ": has a tensor of rank over ", max_rank);
    std::vector<int64_t> sizes(tuple.items.size());
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = item_of(*file_, tuple, i, PickleKind::integer).integer;
    return sizes;
  }

  void add_view(const std::string& name, const PickleValue& arguments) {
    const StorageId id = parse_storage_id(*file_, item_of(*file_, arguments, 0, PickleKind::persistent_id));
    const int64_t first_value = item_of(*file_, arguments, 1, PickleKind::integer).integer;
    StoredTensor tensor{.file = file_, .shape = parse_sizes(arguments, 2), .strides = parse_sizes(arguments, 3)};
    if (!id.type.stored_type || std::ranges::count(tensor.shape, 0) > 0) return;

    const auto found = storages_.find(id.key);
    if (found == storages_.end()) refuse(*file_, "is damaged: it lacks the storage of ", name);
    const auto [storage_offset, storage_bytes] = found->second;
    if (!fits_storage(tensor, first_value, storage_bytes / id.type.value_bytes)) {
      refuse(*file_, "is damaged: ", name, " does not lie within its storage");
    }
    tensor.type = *id.type.stored_type;
    tensor.offset = storage_offset + first_value * id.type.value_bytes;
    add_tensor(checkpoint_.tensors, name, std::move(tensor));
  }

  // The comparisons divide instead of multiplying, so that no size or stride in the file can overflow them.
  static bool fits_storage(const StoredTensor& tensor, int64_t first_value, int64_t storage_values) {
    if (tensor.strides.size() != tensor.shape.size() || first_value < 0 || first_value >= storage_values) return false;
    int64_t values_after = storage_values - first_value - 1;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      const int64_t stride = tensor.strides[axis];
      if (tensor.shape[axis] < 1 || stride < 0) return false;
      const int64_t steps = tensor.shape[axis] - 1;
      if (stride > 0 && steps > values_after / stride) return false;
      values_after -= steps * stride;
    }
    return true;
  }

  const std::shared_ptr<const File> file_;
  const Storages storages_;
  PyTorchCheckpoint checkpoint_;
  int64_t entries_ = 0;
};

// The archive has one folder, of any name, which holds data.pkl and each storage as data/KEY.
PyTorchCheckpoint open_zip_checkpoint(const std::shared_ptr<const File>& file) {
  constexpr std::string_view pickle_name = "/data.pkl";
  const ZipDirectory members = read_zip_directory(*file);
  const auto pickled =
      std::ranges::find_if(members, [&](const auto& each) { return each.first.ends_with(pickle_name); });
  if (pickled == members.end()) refuse(*file, "is a zip archive without data.pkl, not a PyTorch checkpoint");
  const std::string folder = pickled->first.substr(0, pickled->first.size() - pickle_name.size());

  if (const auto order = members.find(folder + "/byteorder"); order != members.end()) {
    const auto [offset, size] = order->second;
    if (size > 0 && file->read_string(offset, 1) == "b") refuse(*file, "is big-endian, which is not supported");
  }
  Storages storages;
  const std::string data_folder = folder + "/data/";
  for (const auto& [path, member] : members) {
    if (path.starts_with(data_folder)) storages.emplace(path.substr(data_folder.size()), member);
  }
  FileCursor cursor(*file, pickled->second.offset, pickled->second.size);
  const Pickle pickle(cursor, is_tensor_global);
  return DictWalker(file, std::move(storages)).collect(pickle.root());
}

// After the checkpoint's pickle come a pickled list of the storages' keys and then the storages in that order, each as
// a 64-bit count of values and the values. Only the persistent ids tell how large a value is.
Storages take_legacy_storages(FileCursor& cursor, const Pickle& checkpoint) {
  const File& file = cursor.file();
  std::map<std::string_view, int64_t> value_bytes;
  for (const PickleValue& value : checkpoint.all_values()) {
    if (value.kind != PickleKind::persistent_id) continue;
    const StorageId id = parse_storage_id(file, value);
    value_bytes.emplace(id.key, id.type.value_bytes);
  }
  Storages storages;
  const Pickle keys(cursor, is_tensor_global);
  for (const PickleValue* key : keys.root().items) {
    const auto size = value_bytes.find(key->text);
    if (size == value_bytes.end()) refuse(file, "is damaged: it lists a storage that no tensor uses");
    // The clamp keeps the product from overflowing. The cursor refuses a count at either bound.
    const int64_t bytes = std::clamp<int64_t>(cursor.take<int64_t>(), -1, file.size()) * size->second;
    storages[key->text] = {cursor.position(), bytes};
    cursor.skip(bytes);
  }
  return storages;
}

// The file begins with three small pickles: a magic number, a format version and a description of the machine.
PyTorchCheckpoint open_legacy_checkpoint(const std::shared_ptr<const File>& file) {
  constexpr int opening_pickles = 3;
  FileCursor cursor(*file);
  for (int i = 0; i < opening_pickles; ++i) {
    const Pickle skipped(cursor, is_tensor_global);
  }
  const Pickle pickle(cursor, is_tensor_global);
  return DictWalker(file, take_legacy_storages(cursor, pickle)).collect(pickle.root());
}

// The magic number's offset depends on the pickle protocol.
bool is_legacy_checkpoint(const File& file) {
  constexpr std::string_view pickled_magic_number = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  const std::string start = first_bytes(file, 32);
  return start.starts_with('\x80') && start.find(pickled_magic_number) != std::string::npos;
}

}  // namespace

bool is_pytorch(const File& file) { return is_zip(file) || is_legacy_checkpoint(file); }

PyTorchCheckpoint open_pytorch(const std::shared_ptr<const File>& file) {
  if (!is_pytorch(*file)) refuse_foreign(*file, "a PyTorch checkpoint");
  return is_zip(*file) ? open_zip_checkpoint(file) : open_legacy_checkpoint(file);
}

}  // namespace pinna
