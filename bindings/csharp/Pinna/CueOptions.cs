using System;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>The limits of a subtitle cue.</summary>
    public sealed class CueOptions
    {
        /// <summary>The most lines in a cue, up to 3. Default: 2.</summary>
        public int? MaxLines { get; set; }
        /// <summary>The most characters in a line. Default: 42.</summary>
        public int? LineLength { get; set; }
        /// <summary>The same in Chinese and Japanese. Default: 16.</summary>
        public int? CjkLineLength { get; set; }
        /// <summary>A cue is held into the silence after it until it can be read at this speed. Default: 20.</summary>
        public float? CharactersPerSecond { get; set; }
        /// <summary>The shortest time of a cue. Default: 0.83 s.</summary>
        public TimeSpan? MinDuration { get; set; }
        /// <summary>The longest time of a cue. Default: 7 s.</summary>
        public TimeSpan? MaxDuration { get; set; }
        /// <summary>No cue starts before this time. For live captions, it is the last cue's end.</summary>
        public TimeSpan Earliest { get; set; }
        /// <summary>The characters to keep free on the first line of a cue that has a speaker, for a label.</summary>
        public int LabelLength { get; set; }

        internal unsafe pinna_cue_options ToRaw()
        {
            pinna_cue_options raw;
            pinna_cue_options_init(&raw, (nuint)sizeof(pinna_cue_options));
            raw.max_lines = MaxLines ?? raw.max_lines;
            raw.line_length = LineLength ?? raw.line_length;
            raw.cjk_line_length = CjkLineLength ?? raw.cjk_line_length;
            raw.characters_per_second = CharactersPerSecond ?? raw.characters_per_second;
            raw.min_duration_ms = (long)(MinDuration?.TotalMilliseconds ?? raw.min_duration_ms);
            raw.max_duration_ms = (long)(MaxDuration?.TotalMilliseconds ?? raw.max_duration_ms);
            raw.earliest_ms = (long)Earliest.TotalMilliseconds;
            raw.label_length = LabelLength;
            return raw;
        }
    }
}
