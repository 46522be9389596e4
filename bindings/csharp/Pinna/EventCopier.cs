using System;
using System.Linq;
using System.Runtime.InteropServices;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Copies the C API's events, which last only until the next one is taken.</summary>
    internal static unsafe class EventCopier
    {
        public static string Text(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";

        /// <summary>Returns null for a final event, and for one that has nothing for C#.</summary>
        public static JobEvent? ToEvent(in pinna_event raw) => raw.type switch
        {
            PINNA_EVENT_PROGRESS when raw.progress >= 0 => new JobProgress(raw.progress),
            PINNA_EVENT_WARNING => new JobWarning(Text(raw.text)),
            PINNA_EVENT_LANGUAGE => new Language(Text(raw.text), raw.probability),
            PINNA_EVENT_SPEECH => new Speech(Time(raw.from_ms), Time(raw.to_ms)),
            PINNA_EVENT_TURN => new Turn(Time(raw.from_ms), Time(raw.to_ms), Text(raw.speaker)),
            PINNA_EVENT_UNTRANSCRIBED => new Untranscribed(Time(raw.from_ms), Time(raw.to_ms)),
            PINNA_EVENT_UNSPOKEN => new Unspoken(Time(raw.from_ms), Text(raw.text), raw.line),
            PINNA_EVENT_SEGMENT => ToSegment(raw),
            PINNA_EVENT_COMMAND => ToCommand(raw),
            PINNA_EVENT_FRAMES => ToFrames(raw.frames),
            PINNA_EVENT_SPEECH_STARTED => new SpeechStarted(Time(raw.from_ms)),
            PINNA_EVENT_SPEECH_ENDED => new SpeechEnded(Time(raw.from_ms), Time(raw.to_ms)),
            PINNA_EVENT_TENTATIVE => new Tentative(Text(raw.text)),
            PINNA_EVENT_DROPPED => new Dropped(Time(raw.from_ms), Time(raw.to_ms)),
            PINNA_EVENT_UTTERANCE_DONE => new UtteranceDone(Time(raw.to_ms), raw.no_speech != 0),
            _ => null,
        };

        public static Summary ToSummary(in pinna_event raw) => new(
            Time(raw.to_ms), Items<pinna_device, Device>(raw.devices, ToDevice),
            raw.model_info == null ? null : ToModelInfo(*raw.model_info), ToFrames(raw.frames).Values);

        private static TimeSpan Time(long milliseconds) => new(milliseconds * TimeSpan.TicksPerMillisecond);

        private static string? Label(byte* speaker) => *speaker == 0 ? null : Text(speaker);

        private static string[] Names(byte* text) => Text(text).Split(' ', StringSplitOptions.RemoveEmptyEntries);

        private static TItem[] Items<TRaw, TItem>(pinna_array array, Func<TRaw, TItem> convert) where TRaw : unmanaged
        {
            var items = new TItem[(int)array.count];
            for (uint index = 0; index < items.Length; ++index)
            {
                items[index] = convert(*(TRaw*)((byte*)array.items + index * array.stride));
            }
            return items;
        }

        private static Frames ToFrames(pinna_array rows) =>
            new(new ReadOnlySpan<float>(rows.items, (int)(rows.count * rows.stride / sizeof(float))).ToArray());

        private static Device ToDevice(pinna_device raw) => new(
            (Backend)raw.backend, raw.index, (DeviceKind)raw.kind, Text(raw.name), Text(raw.driver),
            (long)raw.memory_bytes, Names(raw.kernel_sets), raw.unavailable == null ? null : Text(raw.unavailable));

        private static ModelInfo ToModelInfo(pinna_model_info raw) => new(
            Text(raw.family), Text(raw.name), Names(raw.languages), raw.width, raw.frames_per_second,
            (Precision)raw.precision, (long)raw.memory_bytes, raw.device == null ? null : ToDevice(*raw.device));

        private static Letter ToLetter(pinna_letter raw) =>
            new(Time(raw.from_ms), Time(raw.to_ms), Text(raw.text), raw.probability);

        private static Word ToWord(pinna_word raw) =>
            new(Time(raw.from_ms), Time(raw.to_ms), Text(raw.text), raw.probability)
            {
                Letters = Items<pinna_letter, Letter>(raw.letters, ToLetter),
                IsUnspoken = raw.unspoken != 0,
                Speaker = Label(raw.speaker),
            };

        private static Token ToToken(pinna_token raw) =>
            new(Time(raw.from_ms), Time(raw.to_ms), Text(raw.text), raw.probability, raw.id, raw.special != 0);

        private static Segment ToSegment(in pinna_event raw) => new(
            Time(raw.from_ms), Time(raw.to_ms), Text(raw.text), Text(raw.language),
            Items<pinna_word, Word>(raw.words, ToWord), Items<pinna_token, Token>(raw.tokens, ToToken),
            raw.mean_logprob, raw.no_speech_probability)
        {
            Line = raw.line > 0 ? raw.line : null,
            Speaker = Label(raw.speaker),
        };

        private static (string Name, Slot Value) ToSlot(pinna_slot raw) =>
            (Text(raw.name), new Slot(Text(raw.text), raw.is_number != 0 ? raw.number : null));

        private static Command ToCommand(in pinna_event raw) => new(
            Time(raw.from_ms), Time(raw.to_ms), raw.command >= 0 ? raw.command : null, Text(raw.text),
            Items<pinna_slot, (string Name, Slot Value)>(raw.slot_values, ToSlot)
                .ToDictionary(slot => slot.Name, slot => slot.Value),
            Text(raw.heard), raw.probability, raw.command_list)
        {
            Speaker = Label(raw.speaker),
        };
    }
}
