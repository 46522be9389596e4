using System;

namespace Pinna
{
    /// <summary>The kinds of failure.</summary>
    public enum ErrorKind
    {
        /// <summary>An argument makes no sense, or a stream has ended.</summary>
        InvalidArgument = Raw.PINNA_ERROR_INVALID_ARGUMENT,
        /// <summary>A file cannot be opened or read.</summary>
        File = Raw.PINNA_ERROR_FILE,
        /// <summary>The files are not a model that Pinna knows, or they are damaged.</summary>
        ModelFormat = Raw.PINNA_ERROR_MODEL_FORMAT,
        /// <summary>The file is not audio that the library can decode.</summary>
        AudioFormat = Raw.PINNA_ERROR_AUDIO_FORMAT,
        /// <summary>The machine lacks the back end or device, or the model lacks the capability.</summary>
        Unavailable = Raw.PINNA_ERROR_UNAVAILABLE,
        /// <summary>The host or the device ran out of memory. The engine stays usable.</summary>
        OutOfMemory = Raw.PINNA_ERROR_OUT_OF_MEMORY,
        /// <summary>The GPU's driver failed. The model must be loaded again.</summary>
        Device = Raw.PINNA_ERROR_DEVICE,
        /// <summary>A value is past one of Pinna's limits.</summary>
        Limit = Raw.PINNA_ERROR_LIMIT,
        /// <summary>Pinna has a bug.</summary>
        Internal = Raw.PINNA_ERROR_INTERNAL,
        /// <summary>The script that was to be aligned is not what is spoken.</summary>
        ScriptMismatch = Raw.PINNA_ERROR_SCRIPT_MISMATCH,
    }

    /// <summary>A failure. The message names its cause.</summary>
    public sealed class PinnaException : Exception
    {
        internal PinnaException(int status, string message, Exception? cause = null) : base(message, cause) =>
            Kind = (ErrorKind)status;

        /// <summary>The kind of failure.</summary>
        public ErrorKind Kind { get; }
    }
}
