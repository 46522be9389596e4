// The input is a tokenizer.json if it begins with a brace, and a .tiktoken file otherwise.
#include "formats/file_cursor.h"
#include "fuzz/target.h"
#include "models/whisper/token_layout.h"
#include "models/whisper/tokenizer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    const bool json = first_bytes(*file, 1) == "{";
    whisper::Checkpoint checkpoint = whisper::random_checkpoint({80, 64, 1, 1, 1, 2000}, 1);
    whisper::attach_vocabulary(json ? parse_tokenizer_json(Json::parse(*file)) : parse_tiktoken(*file), checkpoint);
    const whisper::Dimensions& dimensions = checkpoint.dimensions;
    const whisper::SpecialTokens special(dimensions.vocabulary, dimensions.added_tokens);
    fuzz::require(special.end_of_text == std::ssize(checkpoint.tokens));
    fuzz::require(checkpoint.read("decoder.token_embedding.weight", {}).rows == dimensions.vocabulary);
  });
}
