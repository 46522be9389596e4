using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

namespace Pinna
{
    /// <summary>One job's unread events and its outcome. The dispatcher's thread writes them.</summary>
    internal sealed class Mailbox
    {
        private const TaskCreationOptions OffThisThread = TaskCreationOptions.RunContinuationsAsynchronously;
        private readonly Queue<JobEvent> unread = new();
        private readonly List<JobEvent>? history;
        private readonly TaskCompletionSource<Summary> outcome = new(OffThisThread);
        private TaskCompletionSource<bool>? arrival;
        private GCHandle self;

        /// <summary>A live stream has no end, so it keeps no history.</summary>
        public Mailbox(bool keepsHistory = true) => history = keepsHistory ? new() : null;

        /// <summary>The model that the job uses, which must not be collected before the job ends.</summary>
        public Model? Model { get; set; }

        /// <summary>What the job's read callback reads from.</summary>
        public object? Source { get; private set; }

        /// <summary>What the source threw. No exception can cross the library, so the job fails with it later.</summary>
        public Exception? SourceFailure { get; set; }

        public Task<Summary> Outcome => outcome.Task;

        public static unsafe Mailbox FromUser(void* user) => (Mailbox)GCHandle.FromIntPtr((IntPtr)user).Target;

        /// <summary>Returns the `user` value by which a static callback finds this mailbox and the source.</summary>
        public unsafe void* Lend(object source)
        {
            Source = source;
            self = GCHandle.Alloc(this);
            return (void*)GCHandle.ToIntPtr(self);
        }

        public void ReleaseSource()
        {
            if (self.IsAllocated) self.Free();
            Source = null;
        }

        public JobEvent[] History()
        {
            lock (unread) return history?.ToArray() ?? Array.Empty<JobEvent>();
        }

        public JobEvent? Poll()
        {
            lock (unread) return unread.Count > 0 ? unread.Dequeue() : null;
        }

        /// <summary>Returns a task that ends when there is an event to take, or with false if none will come.</summary>
        public Task<bool> WaitAsync()
        {
            lock (unread)
            {
                if (unread.Count > 0 || Outcome.IsCompleted) return Task.FromResult(unread.Count > 0);
                return (arrival ??= new(OffThisThread)).Task;
            }
        }

        /// <summary>Ends the wait of a reader that has been cancelled.</summary>
        public void Interrupt()
        {
            lock (unread)
            {
                arrival?.SetResult(true);
                arrival = null;
            }
        }

        public void Deliver(JobEvent next)
        {
            lock (unread)
            {
                unread.Enqueue(next);
                if (next is not JobProgress) history?.Add(next);
                Interrupt();
            }
        }

        public void End(in Raw.pinna_event last)
        {
            Exception? error = ErrorOf(last);
            ReleaseSource();
            Model = null;
            lock (unread)
            {
                if (error == null) outcome.SetResult(EventCopier.ToSummary(last));
                else if (error is OperationCanceledException) outcome.SetCanceled();
                else outcome.SetException(error);
                _ = Outcome.Exception; // An app that polls has seen the error, so it must not be reported as unobserved.
                Deliver(new JobEnded(error));
            }
        }

        private unsafe Exception? ErrorOf(in Raw.pinna_event last) => last.type switch
        {
            Raw.PINNA_EVENT_DONE => null,
            Raw.PINNA_EVENT_CANCELLED => new OperationCanceledException(EventCopier.Text(last.text)),
            _ => new PinnaException(last.status, SourceFailure?.Message ?? EventCopier.Text(last.text), SourceFailure),
        };
    }
}
