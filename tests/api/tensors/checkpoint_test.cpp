// Tests loading by name from a safetensors file. tests/embedding runs a whole trained network.
#include <filesystem>
#include <fstream>
#include <random>

#include "api/tensors/open_context.h"

namespace pinna::test {
namespace {

// A small safetensors file, whose last `missing_bytes` are left out. It is deleted with this object.
struct CheckpointFile {
  explicit CheckpointFile(size_t missing_bytes = 0) {
    const std::string header = R"({"fc.weight":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]},)"
                               R"("fc.bias":{"dtype":"F32","shape":[2],"data_offsets":[16,24]},)"
                               R"("table":{"dtype":"F32","shape":[1,3,1],"data_offsets":[24,36]},)"
                               R"("gain":{"dtype":"F32","shape":[],"data_offsets":[36,40]}})";
    const uint64_t size = header.size();
    const Floats values{1, 10, 100, 1000, 0.5F, -1, 7, 8, 9, 3};
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(&size), sizeof size) << header;
    file.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float) - missing_bytes);
  }
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  ~CheckpointFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  const std::string path =
      (std::filesystem::temp_directory_path() / ("pinna-" + std::to_string(std::random_device()()) + ".safetensors"))
          .string();
};

TEST_CASE("tensors and weights load by name, and outlive their checkpoint") {
  const CheckpointFile file;
  on_each_device([&](OpenContext& context) {
    WeightsOptions options;
    options.precision = exact;
    const PendingHandle checkpoint = context.open_checkpoint(file.path.c_str());
    const PendingHandle table = context.load_tensor(checkpoint, "table", PINNA_F16);
    const PendingHandle gain = context.load_tensor(checkpoint, "gain");
    const TensorOp linear = TensorOp(PINNA_OP_LINEAR, context.of(1, {1, 2}), context.zeros(1, 2))
                                .with(&pinna_op::weights, context.load_weights(checkpoint, "fc.weight", options))
                                .with(&pinna_op::bias, context.load_tensor(checkpoint, "fc.bias"));
    context.release(checkpoint);
    context.check_gives(linear, {21.5F, 2099});
    context.check_holds(table, {7, 8, 9});
    context.check_holds(gain, {3});
    CHECK(context.rows(table) == 3);
  });
}

TEST_CASE("a checkpoint that cannot serve says why, and so do the jobs that depend on it") {
  const CheckpointFile file;
  const CheckpointFile cut_short(4);
  WaitingEngine engine;
  OpenContext context(engine);
  const PendingHandle checkpoint = context.open_checkpoint(file.path.c_str());
  engine.check_fails(context.download(context.load_tensor(checkpoint, "fc.bais")),
                     R"(named "fc.bais"; it has names such as "fc.bias")");
  engine.check_fails(context.load_weights(checkpoint, "fc.bias").job, "fc.bias is [2]: weights must have from 2 to 4");
  engine.check_fails(context.load_tensor(checkpoint, nullptr).job, "the name is null");
  engine.check_fails(context.load_tensor(context.zeros(1, 1), "fc.bias").job, "no checkpoint");
  engine.check_fails(context.open_checkpoint(nullptr).job, "the path is null");
  engine.check_fails(context.open_checkpoint(cut_short.path.c_str()).job, "cut short", PINNA_ERROR_MODEL_FORMAT);
  const PendingHandle missing = context.open_checkpoint("missing.safetensors");
  engine.check_fails(missing.job, "missing.safetensors", PINNA_ERROR_FILE);
  engine.check_fails(context.load_weights(missing, "fc.weight").job, "missing.safetensors");
}

}  // namespace
}  // namespace pinna::test
