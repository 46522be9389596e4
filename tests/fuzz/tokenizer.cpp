// The input is a vocab.json on one line, then text to encode with it.
#include "models/whisper/tokenizer.h"

#include <numeric>

#include "core/text.h"
#include "formats/vocabulary.h"
#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    const std::string input = file->read_string(0, file->size());
    const size_t line_end = std::min(input.find('\n'), input.size());
    const Json ids = Json::parse(*file, 0, static_cast<int64_t>(line_end));
    std::vector<std::string> tokens = parse_vocabulary(ids).tokens;
    std::vector<int32_t> listed(tokens.size());
    std::iota(listed.begin(), listed.end(), 0);
    for (int byte = 0; byte < 256; ++byte) tokens.emplace_back(1, static_cast<char>(byte));
    const whisper::Tokenizer tokenizer(std::move(tokens), whisper::multilingual_vocabulary);

    const Segment segment = whisper::make_segment(tokenizer, listed, std::vector<float>(listed.size()), 0, 0);
    for (const Token& token : segment.tokens) fuzz::require(valid_utf8(token.text) == token.text);
    const std::string text = input.substr(line_end);
    fuzz::require(tokenizer.decode(tokenizer.encode(text)) == text);
  });
}
