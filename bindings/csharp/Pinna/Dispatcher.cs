using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>
    /// Owns a native engine, and sorts the events of its one queue into a mailbox for each job. Its thread runs only
    /// while there are jobs, so an idle engine can be collected.
    /// </summary>
    internal sealed class Dispatcher : IDisposable
    {
        private static readonly HashSet<Dispatcher> Busy = new();
        private readonly Dictionary<ulong, Mailbox> mailboxes = new();
        private Thread? thread;
        private bool isDisposed;

        // A job may call back into managed code, so it has to end before the runtime does, or before Unity's editor
        // reloads its scripts.
        static Dispatcher()
        {
            AppDomain.CurrentDomain.ProcessExit += DisposeAll;
            AppDomain.CurrentDomain.DomainUnload += DisposeAll;
        }

        public Dispatcher(EngineHandle engine) => Engine = engine;

        public EngineHandle Engine { get; }

        /// <summary>Calls `start` under the lock, so that the job's first event finds its mailbox.</summary>
        public ulong Start(Mailbox mailbox, Func<Utf8Strings, ulong> start)
        {
            using var strings = new Utf8Strings();
            lock (mailboxes)
            {
                ulong job = 0;
                try
                {
                    job = isDisposed ? throw new ObjectDisposedException(nameof(Pinna.Engine)) : start(strings);
                }
                finally
                {
                    if (job == 0) mailbox.ReleaseSource();
                }
                if (job == 0) throw new PinnaException(PINNA_ERROR_OUT_OF_MEMORY, "there is no memory left for a job");
                mailboxes.Add(job, mailbox);
                if (thread == null) StartThread();
                return job;
            }
        }

        public void Dispose()
        {
            Thread? running;
            lock (mailboxes)
            {
                isDisposed = true;
                foreach (ulong job in mailboxes.Keys) pinna_cancel(Engine, job);
                running = thread;
            }
            running?.Join();
            Engine.Dispose();
        }

        private static void DisposeAll(object sender, EventArgs arguments)
        {
            Dispatcher[] all;
            lock (Busy) all = Busy.ToArray();
            foreach (Dispatcher dispatcher in all) dispatcher.Dispose();
        }

        private void StartThread()
        {
            lock (Busy) Busy.Add(this);
            thread = new Thread(Dispatch) { Name = "pinna-events", IsBackground = true };
            thread.Start();
        }

        private unsafe void Dispatch()
        {
            while (true)
            {
                pinna_event* next = pinna_wait(Engine, -1);
                lock (mailboxes)
                {
                    if (next != null) Deliver(*next);
                    if (mailboxes.Count > 0) continue;
                    lock (Busy) Busy.Remove(this);
                    thread = null;
                    return;
                }
            }
        }

        private void Deliver(in pinna_event next)
        {
            if (!mailboxes.TryGetValue(next.job, out Mailbox mailbox)) return;
            if (next.type is PINNA_EVENT_DONE or PINNA_EVENT_FAILED or PINNA_EVENT_CANCELLED)
            {
                mailboxes.Remove(next.job);
                mailbox.End(next);
            }
            else if (EventCopier.ToEvent(next) is JobEvent copy)
            {
                mailbox.Deliver(copy);
            }
        }
    }
}
