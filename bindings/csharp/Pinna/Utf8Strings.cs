using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Owns the native strings and lists that a struct points to during a call.</summary>
    internal sealed unsafe class Utf8Strings : IDisposable
    {
        private readonly List<IntPtr> blocks = new();

        public byte* Text(string? text)
        {
            if (text == null) return null;
            if (text.Contains('\0')) throw new ArgumentException($"\"{text}\" has a null character");
            return (byte*)Own(Marshal.StringToCoTaskMemUTF8(text));
        }

        public byte** List(IReadOnlyList<string>? texts, out nuint count)
        {
            count = (nuint)(texts?.Count ?? 0);
            if (texts == null) return null;
            var list = (byte**)Own(Marshal.AllocCoTaskMem(texts.Count * sizeof(byte*)));
            for (int index = 0; index < texts.Count; ++index) list[index] = Text(texts[index]);
            return list;
        }

        /// <summary>The library gives a blank line or a comment no number, so either would shift the indices.</summary>
        public byte* Templates(IReadOnlyList<string>? templates)
        {
            if (templates == null) return null;
            for (int index = 0; index < templates.Count; ++index)
            {
                string bare = templates[index].Trim();
                if (bare.Length > 0 && bare[0] != '#' && !bare.Contains('\n')) continue;
                throw new ArgumentException($"entry {index} of the command templates is not one template");
            }
            return Text(string.Join('\n', templates));
        }

        public pinna_voice* Voices(IReadOnlyDictionary<string, float[]>? voices, out nuint count)
        {
            count = 0;
            if (voices == null) return null;
            var list = (pinna_voice*)Own(Marshal.AllocCoTaskMem(voices.Count * sizeof(pinna_voice)));
            foreach ((string name, float[] values) in voices)
            {
                IntPtr copy = Own(Marshal.AllocCoTaskMem(values.Length * sizeof(float)));
                Marshal.Copy(values, 0, copy, values.Length);
                list[count++] = new() { name = Text(name), embedding = (float*)copy, width = (nuint)values.Length };
            }
            return list;
        }

        public void Dispose() => blocks.ForEach(Marshal.FreeCoTaskMem);

        private IntPtr Own(IntPtr block)
        {
            blocks.Add(block);
            return block;
        }
    }
}
