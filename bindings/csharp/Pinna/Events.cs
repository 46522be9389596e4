using System;
using System.Collections.Generic;

namespace Pinna
{
    /// <summary>One report from a job. Times count from the start of the recording or stream.</summary>
    public abstract record JobEvent;

    /// <summary>A job's last event.</summary>
    /// <param name="Error">Null after a success, and an OperationCanceledException after a cancel.</param>
    public sealed record JobEnded(Exception? Error) : JobEvent;

    /// <summary>The job has done this share of its work, from 0 to 1.</summary>
    public sealed record JobProgress(float Fraction) : JobEvent;

    /// <summary>The job goes on, but the user should know this.</summary>
    public sealed record JobWarning(string Text) : JobEvent;

    /// <summary>The first language that was spoken, such as "en".</summary>
    public sealed record Language(string Code, float Probability) : JobEvent;

    /// <summary>The VAD found speech here in a recording.</summary>
    public sealed record Speech(TimeSpan Start, TimeSpan End) : JobEvent;

    /// <summary>This speaker talks here in a recording.</summary>
    public sealed record Turn(TimeSpan Start, TimeSpan End, string Speaker) : JobEvent;

    /// <summary>There is speech here, but the model gave no text for it, or the aligned script lacks it.</summary>
    public sealed record Untranscribed(TimeSpan Start, TimeSpan End) : JobEvent;

    /// <summary>Nobody speaks this part of a script's line, which would come at Start. Lines count from 1.</summary>
    public sealed record Unspoken(TimeSpan Start, string Text, int Line) : JobEvent;

    /// <summary>An utterance has begun in a live stream.</summary>
    public sealed record SpeechStarted(TimeSpan Start) : JobEvent;

    /// <summary>An utterance has ended in a live stream. Its results may follow.</summary>
    public sealed record SpeechEnded(TimeSpan Start, TimeSpan End) : JobEvent;

    /// <summary>The text after the last segment, which the next tentative text or segment replaces.</summary>
    public sealed record Tentative(string Text) : JobEvent;

    /// <summary>A live stream fell too far behind, and skipped this audio.</summary>
    public sealed record Dropped(TimeSpan Start, TimeSpan End) : JobEvent;

    /// <summary>A live stream has given all its results up to End. NoSpeech says that the utterance gave none.</summary>
    public sealed record UtteranceDone(TimeSpan End, bool NoSpeech) : JobEvent;

    /// <summary>The next encoder frames, each of <see cref="ModelInfo.Width"/> floats.</summary>
    internal sealed record Frames(float[] Values) : JobEvent;

    /// <summary>A letter or a digit of an aligned word. Its probability is 0 if the model's alphabet lacks it.</summary>
    public sealed record Letter(TimeSpan Start, TimeSpan End, string Text, float Probability);

    /// <summary>A word, with its leading space and its punctuation.</summary>
    public sealed record Word(TimeSpan Start, TimeSpan End, string Text, float Probability)
    {
        /// <summary>Its letters, from an alignment or an AlignModel.</summary>
        public IReadOnlyList<Letter> Letters { get; init; } = Array.Empty<Letter>();

        /// <summary>Whether the word is in the script, but not in the audio.</summary>
        public bool IsUnspoken { get; init; }

        /// <summary>An enrolled voice's name or a number such as "0", if speakers are told apart.</summary>
        public string? Speaker { get; init; }
    }

    /// <summary>A token. A special one, such as a timestamp, has no text.</summary>
    public sealed record Token(TimeSpan Start, TimeSpan End, string Text, float Probability, int Id, bool IsSpecial);

    /// <summary>Final text, with its leading space. It has words in a live stream, or if word times were asked for.</summary>
    public sealed record Segment(
        TimeSpan Start, TimeSpan End, string Text, string Language, IReadOnlyList<Word> Words,
        IReadOnlyList<Token> Tokens, float MeanLogprob, float NoSpeechProbability) : JobEvent
    {
        /// <summary>The number of an aligned script's line, counted from 1.</summary>
        public int? Line { get; init; }

        /// <summary>An enrolled voice's name or a number such as "0", if speakers are told apart.</summary>
        public string? Speaker { get; init; }
    }

    /// <summary>The value that was spoken for a template's slot. A number's Text is its digits.</summary>
    public sealed record Slot(string Text, long? Number);

    /// <summary>An utterance that was matched against the commands.</summary>
    /// <param name="Start">When the utterance began.</param>
    /// <param name="End">When it ended.</param>
    /// <param name="Index">Which command it is, or null for none. The phrases are numbered before the templates.</param>
    /// <param name="Text">The command's phrase, with the values that were spoken.</param>
    /// <param name="Slots">The values of the template's slots, by their names.</param>
    /// <param name="Heard">What the model wrote when it was free to write anything.</param>
    /// <param name="Score">The confidence in a match, from 0.5 to 1.</param>
    /// <param name="ListNumber">The number of calls of SetCommands before the utterance.</param>
    public sealed record Command(
        TimeSpan Start, TimeSpan End, int? Index, string Text, IReadOnlyDictionary<string, Slot> Slots, string Heard,
        float Score, long ListNumber) : JobEvent
    {
        /// <summary>An enrolled voice's name or a number such as "0", if speakers are told apart.</summary>
        public string? Speaker { get; init; }
    }
}
