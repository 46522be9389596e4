#include "formats/refusal.h"

#include <string>

#include "formats/file_cursor.h"

namespace pinna {

void refuse_foreign(const File& file, std::string_view expected) {
  struct Signature {
    std::string_view start;
    const char* kind;
  };
  constexpr Signature mistakes[] = {{"GGUF", "a GGUF file"},
                                    {"PK\3\4", "a PyTorch checkpoint or another zip archive"},
                                    {"version https:", "a Git LFS pointer"},
                                    {"<!", "a web page"},
                                    {"<html", "a web page"},
                                    {"RIFF", "a sound or video file"}};
  const std::string start = first_bytes(file, 32);
  if (start.empty()) refuse(file, "is empty");
  for (const Signature& mistake : mistakes) {
    if (start.starts_with(mistake.start)) refuse(file, "is ", mistake.kind, ", not ", expected);
  }
  // A CTranslate2 file begins with a version number and the name of its architecture, such as "WhisperSpec".
  if (start.find(std::string_view("Spec\0", 5)) != std::string::npos) refuse_ctranslate2(file.name());
  refuse(file, "is not ", expected);
}

void refuse_ctranslate2(std::string_view path) {
  fail(ErrorCode::model_format, path, ": is a CTranslate2 model, as faster-whisper uses, which cannot be read; ",
       "give the Hugging Face model that it was converted from");
}

void refuse_lora(std::string_view path, std::string_view evidence) {
  fail(ErrorCode::model_format, path, ": is an unmerged LoRA adapter (it has ", evidence, "); merge it into its base ",
       "model with PEFT's merge_and_unload(), and save the result with its tokenizer");
}

}  // namespace pinna
