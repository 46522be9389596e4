using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Pinna
{
    /// <summary>Work that runs in the background. One reader at a time takes its events, and Dispose cancels it.</summary>
    public class Job : IDisposable
    {
        internal Job(Dispatcher dispatcher, Mailbox mailbox, Func<Utf8Strings, ulong> start)
        {
            Dispatcher = dispatcher;
            Mailbox = mailbox;
            Handle = dispatcher.Start(mailbox, start);
        }

        internal Dispatcher Dispatcher { get; }
        internal Mailbox Mailbox { get; }
        internal ulong Handle { get; }

        /// <summary>Returns the next event, or null if there is none yet. It neither waits nor allocates.</summary>
        /// <remarks>The last event is a <see cref="JobEnded"/>.</remarks>
        public JobEvent? Poll() => Mailbox.Poll();

        /// <summary>Gives the events as they arrive, and then throws the job's error if it has one.</summary>
        /// <param name="cancellation">Cancels the job, and ends the reading at once.</param>
        public async IAsyncEnumerable<JobEvent> ReadAllAsync(
            [EnumeratorCancellation] CancellationToken cancellation = default)
        {
            using CancellationTokenRegistration registration = cancellation.Register(() =>
            {
                Cancel();
                Mailbox.Interrupt();
            });
            while (true)
            {
                Task<bool> more = Mailbox.WaitAsync();
                cancellation.ThrowIfCancellationRequested();
                if (!await more.ConfigureAwait(false)) break;
                if (Poll() is JobEvent next and not JobEnded) yield return next;
            }
            await Mailbox.Outcome.ConfigureAwait(false);
        }

        /// <summary>Asks the job to stop, and returns at once. Any thread may call this.</summary>
        public void Cancel() => ChildHandle.CallUnlessDisposed(Raw.pinna_cancel, Dispatcher.Engine, Handle);

        /// <summary>Cancels the job if it has not ended.</summary>
        public void Dispose()
        {
            Cancel();
            GC.SuppressFinalize(this);
        }

        /// <summary>Waits for the job's end, even after a cancel, so that the caller may then free what it lent.</summary>
        internal async Task<Summary> RunAsync(IProgress<float>? progress, CancellationToken cancellation)
        {
            try
            {
                await foreach (JobEvent next in ReadAllAsync(cancellation).ConfigureAwait(false))
                {
                    if (next is JobProgress done) progress?.Report(done.Fraction);
                }
                return await Mailbox.Outcome.ConfigureAwait(false);
            }
            finally
            {
                Cancel();
                await Task.WhenAny(Mailbox.Outcome).ConfigureAwait(false);
            }
        }
    }

    /// <summary>A transcription that <see cref="Model.StartTranscription"/> has started.</summary>
    public sealed class Transcription : Job
    {
        internal Transcription(Dispatcher dispatcher, Mailbox mailbox, Func<Utf8Strings, ulong> start)
            : base(dispatcher, mailbox, start) { }

        /// <summary>Returns the results until now. They are whole once the job has ended, and valid if it failed.</summary>
        public Transcript SoFar()
        {
            Task<Summary> outcome = Mailbox.Outcome;
            TimeSpan duration = outcome.IsCompletedSuccessfully ? outcome.Result.Duration : TimeSpan.Zero;
            return new Transcript(Mailbox.History(), duration);
        }
    }
}
