using System;
using System.Collections.Generic;
using System.Linq;

namespace Pinna
{
    /// <summary>A kind of device.</summary>
    public enum DeviceKind
    {
        /// <summary>The host's processor.</summary>
        Cpu = Raw.PINNA_DEVICE_CPU,
        /// <summary>A GPU with memory of its own.</summary>
        DiscreteGpu = Raw.PINNA_DEVICE_DISCRETE_GPU,
        /// <summary>A GPU that shares the host's memory.</summary>
        IntegratedGpu = Raw.PINNA_DEVICE_INTEGRATED_GPU,
        /// <summary>A Vulkan driver that emulates a GPU on the CPU.</summary>
        SoftwareGpu = Raw.PINNA_DEVICE_SOFTWARE_GPU,
    }

    /// <summary>A device or, if Unavailable gives a reason, a back end that cannot run on this machine.</summary>
    public sealed record Device(
        Backend Backend, int Index, DeviceKind Kind, string Name, string Driver, long MemoryBytes,
        IReadOnlyList<string> KernelSets, string? Unavailable);

    /// <summary>Describes a model. Width is the number of floats in an encoder frame, and Device is where it is loaded.</summary>
    public sealed record ModelInfo(
        string Family, string Name, IReadOnlyList<string> Languages, int Width, float FramesPerSecond,
        Precision Precision, long MemoryBytes, Device? Device);

    /// <summary>The result of a transcription or an alignment.</summary>
    public sealed class Transcript
    {
        private readonly JobEvent[] events;

        internal Transcript(JobEvent[] events, TimeSpan duration)
        {
            this.events = events;
            Duration = duration;
            Segments = events.OfType<Segment>().ToArray();
            Commands = events.OfType<Command>().ToArray();
        }

        /// <summary>The text, in order.</summary>
        public IReadOnlyList<Segment> Segments { get; }

        /// <summary>With commands, each utterance has an entry here, and there are no segments.</summary>
        public IReadOnlyList<Command> Commands { get; }

        /// <summary>The time at which the audio ended.</summary>
        public TimeSpan Duration { get; }

        /// <summary>All the segments' text.</summary>
        public string Text => string.Concat(Segments.Select(segment => segment.Text)).Trim();

        /// <summary>All the segments' words, if word times were asked for.</summary>
        public IEnumerable<Word> Words => Segments.SelectMany(segment => segment.Words);

        /// <summary>Who spoke when, with a SpeakerModel or SeparateChannels.</summary>
        public IEnumerable<Turn> Turns => events.OfType<Turn>();

        /// <summary>The code of the first language that was spoken.</summary>
        public string? Language => events.OfType<Language>().FirstOrDefault()?.Code;

        /// <summary>Where there is speech for which the model gave no text, or which the script lacks.</summary>
        public IEnumerable<Untranscribed> Untranscribed => events.OfType<Untranscribed>();

        /// <summary>The parts of an aligned script that nobody speaks.</summary>
        public IEnumerable<Unspoken> Unspoken => events.OfType<Unspoken>();

        /// <summary>What the user should know, such as that the file is damaged.</summary>
        public IEnumerable<string> Warnings => events.OfType<JobWarning>().Select(warning => warning.Text);

        /// <summary>Returns the text.</summary>
        public override string ToString() => Text;
    }

    /// <summary>What a job's DONE event carries.</summary>
    internal sealed record Summary(TimeSpan Duration, Device[] Devices, ModelInfo? ModelInfo, float[] Embedding);
}
