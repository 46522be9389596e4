#include "demo/app/state/nearby_files.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "cli/common/files.h"
#include "cli/common/native_path.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

namespace fs = std::filesystem;

// Video comes first, since subtitles are more likely to belong to a film than to the sound taken from it.
constexpr std::string_view media_extensions =
    ".mp4 .mkv .mov .webm .m4v .avi .ts .mpg .mpeg .wmv .ogv .wav .flac .m4a .mp3 .ogg .opus .aac .aiff .wma .amr";

std::string stem(const std::string& name) { return name.substr(0, name.rfind('.')); }

std::string extension_of(const std::string& name) {
  std::string extension = name.substr(stem(name).size());
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

// Players find subtitles whose name has a language before its extension, as in talk.en.srt and talk.pt-BR.srt.
bool has_language_tag(const std::string& transcript) {
  const std::string tag = extension_of(stem(transcript));
  const size_t end = std::min(tag.find('-'), tag.size());
  return extension_of(transcript) != ".json" && (end == 3 || end == 4) &&
         tag.find_first_not_of(".abcdefghijklmnopqrstuvwxyz") >= end &&
         !std::ranges::count(split(media_extensions, " "), tag);
}

bool belong_together(const std::string& media, const std::string& transcript) {
  return stem(transcript) == media || stem(transcript) == stem(media) ||
         (stem(stem(transcript)) == stem(media) && has_language_tag(transcript));
}

}  // namespace

bool is_transcript_name(const std::string& path) {
  const std::string extension = extension_of(file_name(path));
  return extension == ".json" || extension == ".srt" || extension == ".vtt";
}

std::vector<std::string> files_in(const std::string& folder, const std::function<bool(const std::string&)>& is_wanted) {
  std::vector<std::pair<fs::file_time_type, std::string>> found;
  std::error_code error;
  for (fs::directory_iterator entry(native_path(folder), error), end; entry != end; entry.increment(error)) {
    if (is_wanted(entry->path().filename().string()) && entry->is_regular_file(error))
      found.emplace_back(entry->last_write_time(error), entry->path().string());
  }
  std::ranges::sort(found, std::greater());
  std::vector<std::string> paths(found.size());
  std::ranges::transform(found, paths.begin(), [](const auto& file) { return file.second; });
  return paths;
}

std::string transcript_beside(const std::string& media_path) {
  const std::string media = file_name(media_path);
  const std::vector<std::string> paths = files_in(parent_folder(media_path), [&media](const std::string& name) {
    return is_transcript_name(name) && belong_together(media, name);
  });
  return paths.empty() ? "" : paths.front();
}

std::string media_beside(const std::string& transcript_path) {
  if (exists(stem(transcript_path)) && !is_folder(stem(transcript_path))) return stem(transcript_path);
  const std::string transcript = file_name(transcript_path);
  const std::vector<std::string> paths =
      files_in(parent_folder(transcript_path),
               [&transcript](const std::string& name) { return belong_together(name, transcript); });
  for (const std::string_view extension : split(media_extensions, " ")) {
    const auto found = std::ranges::find(paths, extension, extension_of);
    if (found != paths.end()) return *found;
  }
  return {};
}

}  // namespace pinna::demo
