using System;
using System.Runtime.InteropServices;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Writes the next interleaved samples, and returns how many it wrote: whole frames, or 0 at the end.</summary>
    public delegate int SampleReader(Span<float> samples);

    /// <summary>A recording. A string converts into one, as the path of a file.</summary>
    public sealed unsafe class Audio
    {
        private static readonly pinna_audio_read ReadCallback = Read;
        private readonly string? path;
        private readonly Func<SampleReader>? openReader;
        private readonly int sampleRate;
        private readonly int channels;
        private readonly long frames;
        private int onlyChannel = -1;

        private Audio(string path) => this.path = path;

        private Audio(Func<SampleReader> openReader, int sampleRate, int channels, long frames) =>
            (this.openReader, this.sampleRate, this.channels, this.frames) = (openReader, sampleRate, channels, frames);

        /// <summary>Takes the path of a WAV, FLAC, MP3, Ogg Vorbis, Ogg Opus or AIFF file.</summary>
        public static implicit operator Audio(string path) => new(path);

        /// <summary>Takes interleaved samples from -1 to 1, which must not change until the job has ended.</summary>
        public static Audio FromSamples(ReadOnlyMemory<float> samples, int sampleRate, int channels = 1) =>
            new(() => ReaderOf(samples), sampleRate, channels, FrameCount(samples.Length, channels));

        /// <summary>Takes a function that a thread of the library calls for samples. A cancel waits if it blocks.</summary>
        public static Audio FromReader(SampleReader reader, int sampleRate, int channels = 1) =>
            new(() => reader, sampleRate, channels, 0);

        /// <summary>Returns the same recording with only one of its channels, counted from 0.</summary>
        public Audio Channel(int index)
        {
            var copy = (Audio)MemberwiseClone();
            copy.onlyChannel = index >= 0 ? index : throw new ArgumentOutOfRangeException(nameof(index));
            return copy;
        }

        internal static int FrameCount(int samples, int channels) => channels > 0 && samples % channels == 0
            ? samples / channels
            : throw new ArgumentException($"{samples} samples are not whole frames of {channels} channels");

        internal pinna_audio ToRaw(Utf8Strings strings, Mailbox mailbox)
        {
            pinna_audio raw;
            pinna_audio_init(&raw, (nuint)sizeof(pinna_audio));
            raw.path = strings.Text(path);
            raw.channel = onlyChannel;
            if (openReader == null) return raw;
            raw.read = Marshal.GetFunctionPointerForDelegate(ReadCallback);
            raw.user = mailbox.Lend(new Source(openReader(), channels));
            (raw.sample_rate, raw.channels, raw.frames) = (sampleRate, channels, frames);
            return raw;
        }

        private static SampleReader ReaderOf(ReadOnlyMemory<float> unread) => samples =>
        {
            int count = Math.Min(samples.Length, unread.Length);
            unread.Span[..count].CopyTo(samples);
            unread = unread[count..];
            return count;
        };

        [MonoPInvokeCallback(typeof(pinna_audio_read))]
        private static long Read(void* user, float* samples, long frames)
        {
            var mailbox = Mailbox.FromUser(user);
            try
            {
                (SampleReader reader, int channels) = (Source)mailbox.Source!;
                var room = new Span<float>(samples, checked((int)frames * channels));
                int count = room[..reader(room)].Length; // The slice checks the reader's result.
                return count > 0 ? FrameCount(count, channels) : PINNA_READ_END;
            }
            catch (Exception failure)
            {
                mailbox.SourceFailure = failure;
                return PINNA_READ_ERROR;
            }
        }

        private sealed record Source(SampleReader Reader, int Channels);
    }
}
