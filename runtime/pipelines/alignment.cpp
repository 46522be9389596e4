#include "pipelines/alignment.h"

#include "pipelines/alignment_frames.h"
#include "pipelines/alignment_report.h"
#include "pipelines/chunking.h"
#include "pipelines/feature_stream.h"
#include "pipelines/transcript_aligner.h"

namespace pinna {
namespace {

// A word is aligned whole, so the time and the memory of a window would have no bound without this.
constexpr size_t max_word_letters = 1000;

// Fails if the model cannot spell most of the letters. Digits and signs do not count, as few models can spell them.
void spell_script(std::span<ScriptWord> words, const LabelVocabulary& vocabulary) {
  int64_t letters = 0;
  int64_t unknown = 0;
  for (ScriptWord& word : words) {
    if (find_letters(word.text).size() > max_word_letters) {
      fail(ErrorCode::limit, "line ", word.line, " of the script has a word of over ", max_word_letters, " letters");
    }
    word.labels = spell_word(word.text, vocabulary);
    for (const SpeltLabel& spelt : word.labels) {
      const std::string_view text = std::string_view(word.text).substr(spelt.from, spelt.to - spelt.from);
      for (const ByteRange& letter : find_letters(text)) {
        if (is_numeral(text.substr(letter.from))) continue;
        ++letters;
        unknown += spelt.label == wildcard_label ? 1 : 0;
      }
    }
  }
  if (2 * unknown <= letters) return;
  fail(ErrorCode::unavailable, "the model's alphabet lacks ", unknown, " of the script's ", letters,
       " letters: use a model of the script's language, or a Whisper model");
}

// The parts of a job that are the same for every kind of model.
struct AlignmentJob {
  const JobContext& context;
  const TranscribeOptions& options;
  const ChunkRecogniser& recogniser;
  FeatureStream& stream;
  LongAligner& aligner;
  AlignmentReport& report;

  void pass_on(std::vector<AlignedWord> words) const {
    for (AlignedWord& word : words) report.add(std::move(word));
    if (aligner.matches()) report.send();
  }
};

void align_with_ctc(const AlignmentJob& job, FrameClassifier& classifier) {
  const ChunkReader read = [&](int64_t from) {
    job.stream.report_progress(from);
    return job.stream.read(from);
  };
  classify_in_windows(classifier, read, 0, job.context, [&](AlignmentFrame frame) {
    job.aligner.push(std::move(frame));
    job.pass_on(job.aligner.take());
  });
  job.aligner.finish();
  job.pass_on(job.aligner.take());
}

void align_with_transcript(const AlignmentJob& job, const LabelVocabulary& alphabet) {
  const ChunkReader read = [&](int64_t from) {
    job.stream.report_progress(from);
    return job.stream.read(from);
  };
  TranscriptAligner aligner(job.recogniser, job.options, alphabet, job.aligner, job.context);
  for (int64_t seek = 0;;) {
    const std::optional<AudioChunk> chunk = next_chunk(read, seek, job.options);
    if (!chunk) break;
    seek = aligner.push(*chunk);
    if (aligner.language()) job.report.set_language(*aligner.language());
    job.pass_on(aligner.take());
  }
  aligner.finish();
  job.pass_on(aligner.take());
}

}  // namespace

Event align_recording(SpeechModel& model, AudioSource& audio, std::string_view script, const TranscribeOptions& options,
                      EventSink& sink, const JobContext& job_context) {
  std::vector<ScriptWord> words = split_script(script);
  FrameClassifier* classifier = model.frame_classifier();
  const LabelVocabulary vocabulary = classifier != nullptr ? classifier->vocabulary() : alphabet_of(words);
  spell_script(words, vocabulary);
  if (std::ranges::all_of(words, [](const ScriptWord& word) { return word.labels.empty(); })) {
    fail(ErrorCode::invalid_argument, "the script has no words");
  }

  const std::unique_ptr<ChunkRecogniser> recogniser = model.chunk_recogniser(options, sink, job_context);
  FeatureStream stream(audio, model.features(), model.info().max_chunk_frames(), reader_options(options), sink,
                       job_context.stop);
  LongAligner aligner(words, job_context.stop);
  AlignmentReport report(sink, options.offset_ms);
  if (recogniser->languages().size() == 1) report.set_language({recogniser->languages().front()});
  const AlignmentJob job{job_context, options, *recogniser, stream, aligner, report};
  if (classifier != nullptr) {
    align_with_ctc(job, *classifier);
  } else {
    align_with_transcript(job, vocabulary);
  }

  // If the audio could not be read to its end, that is the failure to report, and the rest of the script is not known
  // to be unspoken.
  const int64_t end_ms = stream.finish();
  if (!aligner.heard_speech())
    fail(ErrorCode::script_mismatch, "the script cannot be aligned: the audio has no speech");
  if (!aligner.matches()) {
    fail(ErrorCode::script_mismatch, "the script seems to be that of other audio: too little of it is spoken here");
  }
  report.finish();
  return done_event(end_ms, false);
}

}  // namespace pinna
