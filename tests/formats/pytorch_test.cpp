// PyTorch checkpoints: both containers, views of storages, and files that must be refused.
#include "formats/pytorch.h"

#include "formats/pickle.h"
#include "support/pytorch_files.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

using Floats = std::vector<float>;

Floats twelve_floats() { return {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}; }

std::string float_view(int64_t offset, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides) {
  return pickled_tensor("FloatStorage", offset, shape, strides);
}

std::vector<std::string> in_each_container(const std::string& object) {
  return {zip_checkpoint(object, raw(twelve_floats())), zip_checkpoint(object, raw(twelve_floats()), true),
          legacy_checkpoint(object, twelve_floats())};
}

void check_pickle_refused(const std::string& object, ErrorCode code, const std::string& phrase) {
  for (const std::string& bytes : in_each_container(object)) {
    check_refused([&] { open_pytorch(in_memory(bytes)); }, code, {"the file", phrase});
  }
}

TEST_CASE("tensors are views of a shared storage, with any offset and strides") {
  const std::string parameter = "ctorch._utils\n_rebuild_parameter\n(" + float_view(1, {2}, {1}) + "\x88}tR";
  const std::string weights = pickled_dict({{"whole", float_view(0, {2, 6}, {6, 1}) + "q\1"},
                                            {"tied", "h\1"},
                                            {"tail", float_view(9, {1, 3}, {77, 1})},
                                            {"permuted", float_view(0, {2, 2, 3}, {1, 6, 2})},
                                            {"broadcast", float_view(4, {2, 2}, {0, 3})},
                                            {"scalar", float_view(11, {}, {})},
                                            {"empty", float_view(0, {0}, {1})},
                                            {"parameter", parameter}});
  const std::string object = pickled_dict({{"dims", pickled_dict({{"n", "\x8a\x02\x38\xff"}})}, {"net", weights}});
  for (const std::string& bytes : in_each_container(object)) {
    const auto [tensors, integers] = open_pytorch(in_memory(bytes));
    CHECK(integers == PyTorchIntegers{{"dims.n", -200}});
    CHECK(tensors.size() == 7);
    CHECK(tensors.at("net.whole").read().to_floats() == twelve_floats());
    CHECK(same_values(tensors.at("net.whole"), tensors.at("net.tied")));
    CHECK(tensors.at("net.tail").read().to_floats() == Floats{9, 10, 11});
    CHECK(tensors.at("net.permuted").read().to_floats() == Floats{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11});
    CHECK(tensors.at("net.broadcast").read().to_floats() == Floats{4, 7, 4, 7});
    CHECK(tensors.at("net.scalar").read().to_floats() == Floats{11});
    CHECK(tensors.at("net.parameter").read().to_floats() == Floats{1, 2});
  }
}

TEST_CASE("storages of each float type are read, and those of integers are left out") {
  const auto read = [](const char* type, const std::string& storage) {
    const std::string bytes = zip_checkpoint(pickled_dict({{"w", pickled_tensor(type, 1, {2}, {2})}}), storage);
    const TensorIndex tensors = open_pytorch(in_memory(bytes)).tensors;
    return tensors.empty() ? Floats() : tensors.at("w").read().to_floats();
  };
  CHECK(read("HalfStorage", raw<uint16_t>({0, 0x3c00, 0, 0xc000})) == Floats{1, -2});
  CHECK(read("BFloat16Storage", raw<uint16_t>({0, 0x3f80, 0, 0xc000})) == Floats{1, -2});
  CHECK(read("DoubleStorage", raw<double>({0, 1, 0, -2})) == Floats{1, -2});
  CHECK(read("LongStorage", raw<int64_t>({0, 1, 0, -2})).empty());
}

TEST_CASE("any Python object but tensors and plain containers is refused by name") {
  constexpr ErrorCode code = ErrorCode::model_format;
  check_pickle_refused(pickled_dict({{"args", "cargparse\nNamespace\n)R"}}), code, "argparse.Namespace");
  check_pickle_refused(pickled_string("builtins") + pickled_string("print") + "\x93)R", code, "builtins.print");
  check_pickle_refused("ctorch.nn.modules.linear\nLinear\n)\x81", code, "torch.nn.modules.linear.Linear");
  check_pickle_refused("(iargparse\nNamespace\n", code, "opcode 105");
  check_pickle_refused(float_view(0, {2}, {1}), code, "no dict of tensors");
}

TEST_CASE("a view must lie within its storage") {
  for (const std::string& view :
       {float_view(1, {12}, {1}), float_view(-1, {1}, {1}), float_view(12, {}, {}), float_view(5, {2}, {-1}),
        float_view(0, {2, 2}, {1}), float_view(0, {5}, {int64_t{1} << 62}), float_view(0, {INT64_MIN}, {0})}) {
    check_pickle_refused(pickled_dict({{"w", view}}), ErrorCode::model_format, "w does not lie within its storage");
  }
  check_pickle_refused(pickled_dict({{"w", float_view(0, {1 << 30}, {0})}}), ErrorCode::limit, "more values than");
}

TEST_CASE("a pickle cannot take unbounded time, memory or stack") {
  // The legacy container lists a storage, so each pickle begins with a tensor that uses it.
  const std::string tensor = float_view(0, {1}, {1});
  check_pickle_refused(tensor + "}q\1" + pickled_string("self") + "h\1s", ErrorCode::limit, "deep");
  std::string doubling = tensor + "}q\1";
  for (int level = 0; level < 25; ++level) doubling += pickled_dict({{"a", "h\1"}, {"b", "h\1"}}) + "q\1";
  check_pickle_refused(doubling, ErrorCode::limit, "dict entries");
  check_pickle_refused("N" + std::string(max_pickle_opcodes, '\x85'), ErrorCode::limit, "opcodes");
  for (const char* nonsense : {"", "h\7", "t", "N(\x85", "}Na", "}(Nu", "NNR"}) {
    check_pickle_refused(nonsense, ErrorCode::model_format, "makes no sense");
  }
}

TEST_CASE("a checkpoint that is cut anywhere is refused when it is opened") {
  for (const std::string& whole : in_each_container(pickled_dict({{"w", float_view(0, {12}, {1})}}))) {
    for (size_t size = 0; size < whole.size(); ++size) {
      check_refused([&] { open_pytorch(in_memory(whole.substr(0, size))); }, ErrorCode::model_format,
                    {"the file", size > 16 ? "cut short" : ""});
    }
  }
}

TEST_CASE("other zip archives are refused for what they are") {
  const auto check_zip = [](const std::string& bytes, const std::string& phrase) {
    check_refused([&] { open_pytorch(in_memory(bytes)); }, ErrorCode::model_format, {phrase});
  };
  const std::string pickle = whole_pickle(pickled_dict({{"w", float_view(0, {12}, {1})}}));
  check_zip(zip_file({{"notes.txt", "hello"}}), "without data.pkl");
  check_zip(zip_file({{"m/data.pkl", pickle}}), "lacks the storage of w");
  check_zip(zip_file({{"m/data.pkl", pickle}, {"m/byteorder", "big"}}), "big-endian");
  std::string deflated = zip_file({{"m/data.pkl", pickle}});
  deflated[deflated.rfind("PK\1\2") + 10] = 8;
  check_zip(deflated, "m/data.pkl is compressed");
}

}  // namespace
}  // namespace pinna::test
