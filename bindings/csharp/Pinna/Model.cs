using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>A model on a device, which serves any number of threads and jobs at once.</summary>
    public sealed class Model : IDisposable
    {
        private readonly Dispatcher dispatcher;
        private readonly ChildHandle handle;

        internal Model(Dispatcher dispatcher, ChildHandle handle, ModelInfo info, IReadOnlyList<string> warnings) =>
            (this.dispatcher, this.handle, Info, Warnings) = (dispatcher, handle, info, warnings);

        /// <summary>Describes the model, and the device that it is on.</summary>
        public ModelInfo Info { get; }

        /// <summary>The load's warnings, such as why a GPU was passed over.</summary>
        public IReadOnlyList<string> Warnings { get; }

        private ulong Handle => handle.ValueFor(nameof(Model));

        /// <summary>Transcribes a recording of any length.</summary>
        public async Task<Transcript> TranscribeAsync(Audio audio, TranscribeOptions? options = null,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            using Transcription job = StartTranscription(audio, options);
            await job.RunAsync(progress, cancellation).ConfigureAwait(false);
            return job.SoFar();
        }

        /// <summary>Starts a transcription whose segments can be polled or read as they arrive.</summary>
        public unsafe Transcription StartTranscription(Audio audio, TranscribeOptions? options = null)
        {
            var mailbox = new Mailbox { Model = this };
            return new Transcription(dispatcher, mailbox, strings =>
            {
                pinna_transcribe_options decoding = (options ?? new()).ToRaw(strings, this);
                pinna_audio recording = audio.ToRaw(strings, mailbox);
                return pinna_transcribe(dispatcher.Engine, Handle, &recording, &decoding);
            });
        }

        /// <summary>Finds when each word and letter of a script is spoken, and gives a segment for each spoken line.</summary>
        public async Task<Transcript> AlignAsync(Audio audio, string script, AlignOptions? options = null,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            using Transcription job = StartAlignment(audio, script, options);
            await job.RunAsync(progress, cancellation).ConfigureAwait(false);
            return job.SoFar();
        }

        /// <summary>Starts an alignment whose segments can be polled or read as they arrive.</summary>
        public unsafe Transcription StartAlignment(Audio audio, string script, AlignOptions? options = null)
        {
            var mailbox = new Mailbox { Model = this };
            return new Transcription(dispatcher, mailbox, strings =>
            {
                pinna_align_options settings = (options ?? new()).ToRaw(strings);
                byte* text = strings.Text(script);
                pinna_audio recording = audio.ToRaw(strings, mailbox);
                return pinna_align(dispatcher.Engine, Handle, &recording, text, &settings);
            });
        }

        /// <summary>Gives a speaker encoder's embedding of the voice in a clip, which identifies that person.</summary>
        /// <remarks>It has a length of 1, so the dot product of two is their cosine similarity.</remarks>
        public async Task<float[]> EmbedAsync(Audio audio, CancellationToken cancellation = default)
        {
            using Job job = StartEmbedding(audio);
            return (await job.RunAsync(null, cancellation).ConfigureAwait(false)).Embedding;
        }

        /// <summary>Finds who spoke when with a speaker encoder.</summary>
        /// <remarks>Of the options, it uses SpeakerCount, Voices, Vad, Offset and Duration.</remarks>
        public async Task<IReadOnlyList<Turn>> DiarizeAsync(Audio audio, TranscribeOptions? options = null,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            using Job job = StartDiarization(audio, options ?? new());
            await job.RunAsync(progress, cancellation).ConfigureAwait(false);
            return job.Mailbox.History().OfType<Turn>().ToArray();
        }

        /// <summary>Opens a live stream.</summary>
        public unsafe LiveStream Listen(StreamOptions stream, TranscribeOptions? options = null)
        {
            var mailbox = new Mailbox(keepsHistory: false) { Model = this };
            return new LiveStream(dispatcher, mailbox, strings =>
            {
                pinna_stream_options timing = stream.ToRaw();
                pinna_transcribe_options decoding = (options ?? new()).ToRaw(strings, this);
                return pinna_stream_open(dispatcher.Engine, Handle, &timing, &decoding);
            }, stream.Channels);
        }

        /// <summary>Gives the encoder's output: Info.FramesPerSecond rows a second, each of Info.Width floats.</summary>
        public async Task<float[]> EncodeAsync(Audio audio, EncodeOptions? options = null,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            using Job job = StartEncoding(audio, options ?? new());
            await job.RunAsync(progress, cancellation).ConfigureAwait(false);
            return job.Mailbox.History().OfType<Frames>().SelectMany(frames => frames.Values).ToArray();
        }

        /// <summary>Cancels the model's jobs, and frees it in the background.</summary>
        public void Dispose() => handle.Dispose();

        /// <summary>Returns the handle of a second model that a job of this one uses, or 0 for none.</summary>
        internal ulong HandleOf(Model? other)
        {
            if (other == null) return 0;
            if (other.dispatcher != dispatcher) throw new ArgumentException("both models must be of the same engine");
            return other.Handle;
        }

        private unsafe Job StartEmbedding(Audio audio)
        {
            var mailbox = new Mailbox { Model = this };
            return new Job(dispatcher, mailbox, strings =>
            {
                pinna_audio recording = audio.ToRaw(strings, mailbox);
                return pinna_embed(dispatcher.Engine, Handle, &recording);
            });
        }

        private unsafe Job StartDiarization(Audio audio, TranscribeOptions options)
        {
            var mailbox = new Mailbox { Model = this };
            return new Job(dispatcher, mailbox, strings =>
            {
                pinna_transcribe_options settings = options.ToRaw(strings, this);
                pinna_audio recording = audio.ToRaw(strings, mailbox);
                return pinna_diarize(dispatcher.Engine, Handle, &recording, &settings);
            });
        }

        private unsafe Job StartEncoding(Audio audio, EncodeOptions options)
        {
            var mailbox = new Mailbox { Model = this };
            return new Job(dispatcher, mailbox, strings =>
            {
                pinna_audio recording = audio.ToRaw(strings, mailbox);
                pinna_encode_options encoding = options.ToRaw();
                return pinna_encode_with_options(dispatcher.Engine, Handle, &recording, &encoding, null);
            });
        }
    }
}
