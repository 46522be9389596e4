using System;
using System.Collections.Generic;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Where a model runs.</summary>
    public enum Backend
    {
        /// <summary>The best device that works.</summary>
        Auto = PINNA_BACKEND_AUTO,
        /// <summary>The host's processor.</summary>
        Cpu = PINNA_BACKEND_CPU,
        /// <summary>An NVIDIA GPU.</summary>
        Cuda = PINNA_BACKEND_CUDA,
        /// <summary>A GPU of any vendor.</summary>
        Vulkan = PINNA_BACKEND_VULKAN,
    }

    /// <summary>The arithmetic that a model computes with.</summary>
    public enum Precision
    {
        /// <summary>Operands have 16 bits, and sums 32.</summary>
        Balanced = PINNA_PRECISION_BALANCED,
        /// <summary>Everything is a 32-bit float, and a run repeats bit for bit.</summary>
        Exact = PINNA_PRECISION_EXACT,
        /// <summary>Operands have 8 bits where that is faster.</summary>
        Fast = PINNA_PRECISION_FAST,
    }

    /// <summary>The options of an engine.</summary>
    public sealed class EngineOptions
    {
        /// <summary>The number of threads that the CPU back end computes with. Default: one for each core.</summary>
        public int Threads { get; set; }
        /// <summary>Whether all of the engine's work yields to the app's, or none. By default, most of it does.</summary>
        public bool? LowPriority { get; set; }
        /// <summary>How much work a device is given before it can turn to the app's rendering.</summary>
        public TimeSpan TimeSlice { get; set; }
        /// <summary>A folder for compiled pipelines and self-test verdicts, with which a GPU starts faster.</summary>
        public string? CacheFolder { get; set; }

        internal unsafe pinna_engine_options ToRaw(Utf8Strings strings)
        {
            pinna_engine_options raw;
            pinna_engine_options_init(&raw, (nuint)sizeof(pinna_engine_options));
            raw.threads = Threads;
            raw.low_priority = Option.Switch(LowPriority);
            raw.slice_ms = (float)TimeSlice.TotalMilliseconds;
            raw.cache_folder = strings.Text(CacheFolder);
            return raw;
        }
    }

    /// <summary>The options of a model's load.</summary>
    public sealed class ModelOptions
    {
        /// <summary>Where the model runs. Default: the best device that works.</summary>
        public Backend Backend { get; set; }
        /// <summary>The Index of one of the back end's devices. Default: its best.</summary>
        public int? Device { get; set; }
        /// <summary>One of the device's KernelSets. Default: the first that works.</summary>
        public string? KernelSet { get; set; }
        /// <summary>The arithmetic. Default: balanced.</summary>
        public Precision Precision { get; set; }
        /// <summary>How many windows the model can decode at once over all its jobs, up to 32.</summary>
        public int ParallelWindows { get; set; }

        internal unsafe pinna_model_options ToRaw(Utf8Strings strings)
        {
            pinna_model_options raw;
            pinna_model_options_init(&raw, (nuint)sizeof(pinna_model_options));
            raw.backend = (int)Backend;
            raw.device = Device ?? raw.device;
            raw.kernel_set = strings.Text(KernelSet);
            raw.precision = (int)Precision;
            raw.parallel_windows = ParallelWindows;
            return raw;
        }
    }

    /// <summary>The options of a transcription or a live stream. Null means the default.</summary>
    public sealed class TranscribeOptions
    {
        /// <summary>A code or an English name, or several with commas between them. Default: "auto".</summary>
        public string? Language { get; set; }
        /// <summary>Whether the text is in English, whatever was spoken. Default: as the model's files say.</summary>
        public bool? Translate { get; set; }
        /// <summary>Whether the job ends once it knows the language.</summary>
        public bool DetectLanguageOnly { get; set; }
        /// <summary>Whether each segment has its words.</summary>
        public bool WordTimes { get; set; }
        /// <summary>A CTC model, such as wav2vec2, that times a recording's words and letters more precisely.</summary>
        public Model? AlignModel { get; set; }
        /// <summary>A speaker encoder, which gives each segment and word its Speaker.</summary>
        public Model? SpeakerModel { get; set; }
        /// <summary>How many speakers there are or, in a live stream, the most. Default: the number is found.</summary>
        public int? SpeakerCount { get; set; }
        /// <summary>Names, each with what <see cref="Model.EmbedAsync"/> gave for that voice.</summary>
        public IReadOnlyDictionary<string, float[]>? Voices { get; set; }
        /// <summary>Whether each channel of a recording is transcribed by itself, as one speaker.</summary>
        public bool SeparateChannels { get; set; }
        /// <summary>Text whose style and spelling the model tends to follow.</summary>
        public string? Prompt { get; set; }
        /// <summary>Whether every window is given the prompt.</summary>
        public bool CarryPrompt { get; set; }
        /// <summary>Names and jargon to favour (hotwords).</summary>
        public IReadOnlyList<string>? Boost { get; set; }
        /// <summary>Phrases to listen for, in place of text.</summary>
        public IReadOnlyList<string>? Commands { get; set; }
        /// <summary>The same with slots, such as "give {amount: 1..99} {item: gold|arrows} [please]".</summary>
        public IReadOnlyList<string>? CommandTemplates { get; set; }
        /// <summary>Whether voice activity detection finds the speech first. Default: on, unless Reference is.</summary>
        public bool? Vad { get; set; }
        /// <summary>Whether to follow openai/whisper's procedure, faults included.</summary>
        public bool Reference { get; set; }
        /// <summary>How much of the recording's start to skip.</summary>
        public TimeSpan Offset { get; set; }
        /// <summary>How much to transcribe from there. Default: all the rest.</summary>
        public TimeSpan? Duration { get; set; }
        /// <summary>How many chunks are decoded at once, up to 32. More than 1 fills a GPU.</summary>
        public int? Batch { get; set; }
        /// <summary>The width of the beam search, up to 8. Default: 5 for a recording, and 1 live.</summary>
        public int? BeamSize { get; set; }
        /// <summary>How many candidates are sampled above temperature 0. Default: 5.</summary>
        public int? BestOf { get; set; }
        /// <summary>The temperature of the first attempt at a window.</summary>
        public float Temperature { get; set; }
        /// <summary>How much warmer each further attempt is, or 0 for no more attempts. Default: 0.2.</summary>
        public float? TemperatureStep { get; set; }
        /// <summary>An attempt fails if its text compresses by more than this. Default: 2.4.</summary>
        public float? CompressionLimit { get; set; }
        /// <summary>An attempt fails if its mean log-probability is below this. Default: -1.</summary>
        public float? LogprobThreshold { get; set; }
        /// <summary>Such an attempt is taken for silence if its no-speech probability is above this. Default: 0.6.</summary>
        public float? NoSpeechThreshold { get; set; }
        /// <summary>The most tokens of earlier text that a window is given. Default: as many as fit.</summary>
        public int? MaxHistory { get; set; }
        /// <summary>Whether the decoder writes timestamps. Most fine-tunes do better without. Default: on.</summary>
        public bool? TimestampTokens { get; set; }
        /// <summary>The seed of the sampling.</summary>
        public uint Seed { get; set; }

        internal unsafe pinna_transcribe_options ToRaw(Utf8Strings strings, Model model)
        {
            pinna_transcribe_options raw;
            pinna_transcribe_options_init(&raw, (nuint)sizeof(pinna_transcribe_options));
            raw.language = strings.Text(Language);
            if (Translate is bool translate) raw.task = translate ? PINNA_TASK_TRANSLATE : PINNA_TASK_TRANSCRIBE;
            raw.detect_language_only = DetectLanguageOnly ? 1 : 0;
            raw.word_times = WordTimes ? 1 : 0;
            raw.align_model = model.HandleOf(AlignModel);
            raw.speaker_model = model.HandleOf(SpeakerModel);
            raw.speaker_count = SpeakerCount ?? 0;
            raw.voices = strings.Voices(Voices, out raw.voice_count);
            raw.separate_channels = SeparateChannels ? 1 : 0;
            raw.prompt = strings.Text(Prompt);
            raw.carry_prompt = CarryPrompt ? 1 : 0;
            raw.boost = strings.List(Boost, out raw.boost_count);
            raw.commands = strings.List(Commands, out raw.command_count);
            raw.command_templates = strings.Templates(CommandTemplates);
            raw.speech_detector = Option.Switch(Vad);
            raw.reference = Reference ? PINNA_REFERENCE : PINNA_REFERENCE_OFF;
            raw.offset_ms = (long)Offset.TotalMilliseconds;
            raw.duration_ms = (long)(Duration?.TotalMilliseconds ?? 0);
            raw.batch = Batch ?? raw.batch;
            raw.beam_size = BeamSize ?? raw.beam_size;
            raw.best_of = BestOf ?? raw.best_of;
            raw.temperature = Temperature;
            raw.temperature_step = TemperatureStep ?? raw.temperature_step;
            raw.compression_limit = CompressionLimit ?? raw.compression_limit;
            raw.logprob_threshold = LogprobThreshold ?? raw.logprob_threshold;
            raw.no_speech_threshold = NoSpeechThreshold ?? raw.no_speech_threshold;
            raw.max_history = MaxHistory ?? raw.max_history;
            raw.timestamp_tokens = Option.Switch(TimestampTokens);
            raw.seed = Seed;
            return raw;
        }
    }

    /// <summary>The options of an alignment. Null means the default.</summary>
    public sealed class AlignOptions
    {
        /// <summary>A code or an English name, or several with commas between them. Default: "auto".</summary>
        public string? Language { get; set; }
        /// <summary>Whether voice activity detection finds the speech first. Default: on.</summary>
        public bool? Vad { get; set; }
        /// <summary>How much of the recording's start to skip.</summary>
        public TimeSpan Offset { get; set; }
        /// <summary>How much to align from there. Default: all the rest.</summary>
        public TimeSpan? Duration { get; set; }

        internal unsafe pinna_align_options ToRaw(Utf8Strings strings)
        {
            pinna_align_options raw;
            pinna_align_options_init(&raw, (nuint)sizeof(pinna_align_options));
            raw.language = strings.Text(Language);
            raw.speech_detector = Option.Switch(Vad);
            raw.offset_ms = (long)Offset.TotalMilliseconds;
            raw.duration_ms = (long)(Duration?.TotalMilliseconds ?? 0);
            return raw;
        }
    }

    /// <summary>Which frames Model.EncodeAsync gives. Null means the default.</summary>
    public sealed class EncodeOptions
    {
        /// <summary>After how many layers the frames are taken, as transformers numbers its hidden states. Default: all.</summary>
        public int? Layer { get; set; }
        /// <summary>Whether Whisper's window is fitted to a short clip, which is faster and gives other frames. Default: off.</summary>
        public bool? FittedWindow { get; set; }

        internal unsafe pinna_encode_options ToRaw()
        {
            pinna_encode_options raw;
            pinna_encode_options_init(&raw, (nuint)sizeof(pinna_encode_options));
            raw.layer = Layer ?? raw.layer;
            raw.fitted_window = Option.Switch(FittedWindow);
            return raw;
        }
    }

    /// <summary>The audio's format and the timing of a live stream. Null means the default.</summary>
    public sealed class StreamOptions
    {
        /// <summary>The number of frames a second.</summary>
        public int SampleRate { get; set; } = 16000;
        /// <summary>The number of interleaved channels.</summary>
        public int Channels { get; set; } = 1;
        /// <summary>How long a silence ends an utterance. With zero, as for push-to-talk, none does. Default: 500 ms.</summary>
        public TimeSpan? Pause { get; set; }
        /// <summary>How much audio may wait for the model before the oldest is dropped. Default: 30 s.</summary>
        public TimeSpan? Backlog { get; set; }
        /// <summary>Whether partial text comes while the speaker is still talking.</summary>
        public bool Tentative { get; set; } = true;
        /// <summary>The share of the time that the stream may keep the device busy, from 0.01 to 1.</summary>
        public float Budget { get; set; } = 1;
        /// <summary>Whether the encoder's window is only as long as the utterance, which is much faster. Default: on.</summary>
        public bool? FittedWindow { get; set; }
        /// <summary>How much audio Nemotron encodes at a time, from 80 to 1120 ms. Default: 560 ms.</summary>
        public TimeSpan? Chunk { get; set; }

        internal unsafe pinna_stream_options ToRaw()
        {
            pinna_stream_options raw;
            pinna_stream_options_init(&raw, (nuint)sizeof(pinna_stream_options));
            raw.sample_rate = SampleRate;
            raw.channels = Channels;
            raw.pause_ms = checked((int)(Pause?.TotalMilliseconds ?? raw.pause_ms));
            raw.backlog_ms = checked((int)(Backlog?.TotalMilliseconds ?? raw.backlog_ms));
            raw.tentative = Tentative ? 1 : 0;
            raw.budget = Budget;
            raw.chunk_ms = (long)(Chunk?.TotalMilliseconds ?? 0);
            raw.fitted_window = Option.Switch(FittedWindow);
            return raw;
        }
    }

    internal static class Option
    {
        public static int Switch(bool? isOn) => isOn == null ? PINNA_DEFAULT : isOn.Value ? PINNA_ON : PINNA_OFF;
    }
}
