using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>A stream that <see cref="Model.Listen"/> has opened. It is cancelled if it is collected.</summary>
    [SuppressMessage("Naming", "CA1711", Justification = "This is the C API's word for it.")]
    public sealed unsafe class LiveStream : Job
    {
        private readonly ChildHandle cancelsWhenCollected;
        private readonly int channels;

        internal LiveStream(Dispatcher dispatcher, Mailbox mailbox, Func<Utf8Strings, ulong> start, int channels)
            : base(dispatcher, mailbox, start)
        {
            cancelsWhenCollected = new ChildHandle(dispatcher.Engine, Handle, pinna_cancel);
            this.channels = channels;
        }

        /// <summary>
        /// Copies whole frames of interleaved samples, from -1 to 1. It takes no lock and allocates nothing, so an audio
        /// callback may call it, but only one thread at a time.
        /// </summary>
        /// <returns>False if the stream has been finished or has ended.</returns>
        public bool Push(ReadOnlySpan<float> samples)
        {
            int frames = Audio.FrameCount(samples.Length, channels);
            try
            {
                float none = 0;
                fixed (float* first = &MemoryMarshal.GetReference(samples)) // Mono 6 cannot pin a span itself.
                {
                    return pinna_stream_push(Dispatcher.Engine, Handle, frames > 0 ? first : &none, frames) == PINNA_OK;
                }
            }
            catch (ObjectDisposedException)
            {
                return false; // An audio thread may outlive the engine by a block.
            }
        }

        /// <summary>Ends the utterance after the audio so far, as when a push-to-talk key is released.</summary>
        public void EndUtterance() => Check(pinna_stream_end_utterance(Dispatcher.Engine, Handle));

        /// <summary>Replaces the commands. With none, the stream gives text.</summary>
        /// <remarks>A wrong template gives a <see cref="JobWarning"/> with its line and column, and no change.</remarks>
        public void SetCommands(IReadOnlyList<string>? commands = null, IReadOnlyList<string>? templates = null)
        {
            using var strings = new Utf8Strings();
            byte** phrases = strings.List(commands, out nuint count);
            Check(pinna_stream_set_command_templates(Dispatcher.Engine, Handle, phrases, count, strings.Templates(templates)));
        }

        /// <summary>Says that no more audio will come. The events of the audio so far still follow.</summary>
        public void Finish() => Check(pinna_stream_finish(Dispatcher.Engine, Handle));

        private void Check(int status)
        {
            GC.KeepAlive(cancelsWhenCollected);
            if (status == PINNA_OK) return;
            if (Mailbox.Outcome.Exception?.InnerException is PinnaException cause)
            {
                throw new PinnaException((int)cause.Kind, cause.Message, cause);
            }
            throw new PinnaException(status, status == PINNA_ERROR_LIMIT
                ? "the commands are too many or too long"
                : "the stream has been finished or has ended, or a command is empty");
        }
    }
}
