using System;
using System.Runtime.InteropServices;

namespace Pinna
{
    internal sealed class EngineHandle : SafeHandle
    {
        public EngineHandle() : base(IntPtr.Zero, true) { }

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            Raw.pinna_engine_destroy(handle);
            return true;
        }
    }

    /// <summary>The handle of a model or a job. If its engine goes first, there is nothing left to release.</summary>
    internal sealed class ChildHandle : SafeHandle
    {
        private readonly EngineHandle engine;
        private readonly Action<EngineHandle, ulong> release;
        private readonly ulong value;

        public ChildHandle(EngineHandle engine, ulong value, Action<EngineHandle, ulong> release)
            : base(IntPtr.Zero, true)
        {
            this.engine = engine;
            this.value = value;
            this.release = release;
        }

        public override bool IsInvalid => value == 0;

        public ulong ValueFor(string owner) => IsClosed ? throw new ObjectDisposedException(owner) : value;

        public static void CallUnlessDisposed(Action<EngineHandle, ulong> function, EngineHandle engine, ulong value)
        {
            try
            {
                function(engine, value);
            }
            catch (ObjectDisposedException)
            {
                // The engine has already ended its jobs and freed its models.
            }
        }

        protected override bool ReleaseHandle()
        {
            CallUnlessDisposed(release, engine, value);
            return true;
        }
    }
}
