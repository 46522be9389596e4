#include "backends/vulkan/small_programs.h"
#include "platform/cache_file.h"
#include "platform/file.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

std::string contents_of(const std::string& path) {
  const File file(path);
  return file.read_string(0, file.size());
}

TEST_CASE("a cache file is read back only if it is whole and of the same identity") {
  const TemporaryFolder folder;
  const std::string contents("two\nlines\0of code", 17);
  const std::string path = folder.path("new folder/cache");
  CHECK(read_cache_file(path, "driver 1").empty());
  write_cache_file(path, "driver 1", contents);
  CHECK(read_cache_file(path, "driver 1") == contents);
  CHECK(read_cache_file(path, "driver 2").empty());

  const std::string whole = contents_of(path);
  for (size_t index = 0; index < whole.size(); ++index) {
    std::string flipped = whole;
    flipped[index] ^= 1;
    CHECK(read_cache_file(folder.write("flipped", flipped), "driver 1").empty());
    CHECK(read_cache_file(folder.write("cut", whole.substr(0, index)), "driver 1").empty());
  }
}

TEST_CASE("a device replaces a stale or corrupt cache") {
  const TemporaryFolder folder;
  const DeviceOptions options{.cache_folder = folder.path()};
  check_adds(*open_vulkan(options));
  const std::vector files(
      std::filesystem::directory_iterator(std::u8string(options.cache_folder.begin(), options.cache_folder.end())), {});
  REQUIRE(files.size() == 1);
  const std::string name = files.front().path().filename().string();
  const std::string good = contents_of(folder.path(name));

  SUBCASE("stale") { write_cache_file(folder.path(name), "an older driver", std::string(good.size(), 'x')); }
  SUBCASE("corrupt") { folder.write(name, good.substr(0, good.size() - 8) + "damaged!"); }
  SUBCASE("empty") { folder.write(name, ""); }
  check_adds(*open_vulkan(options));
  CHECK(contents_of(folder.path(name)) == good);
}

TEST_CASE("a cache folder that cannot be made is done without") {
  const TemporaryFolder folder;
  check_adds(*open_vulkan({.cache_folder = folder.write("a file", "in the way") + "/cache"}));
}

}  // namespace
}  // namespace pinna::test
