"""The exceptions, one for each status of the C API."""

from . import _raw as raw


class Error(Exception):
    """The base of Pinna's exceptions. The message names the cause."""


class InvalidArgumentError(Error, ValueError):
    """An argument makes no sense, or its object has been closed."""


class FileError(Error, OSError):
    """A file cannot be opened, read or downloaded."""


class ModelFormatError(Error):
    """The files are not a model that Pinna knows, or they are damaged."""


class AudioFormatError(Error):
    """The file is not audio."""


class UnavailableError(Error):
    """The machine lacks the back end or device, or the model lacks the capability."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device ran out of memory. The engine stays usable."""


class DeviceError(Error):
    """The GPU's driver failed. The model must be loaded again."""


class LimitError(Error, ValueError):
    """A value is past one of Pinna's limits."""


class ScriptMismatchError(Error):
    """The script that was to be aligned is not what is spoken."""


class CancelledError(Error):
    """The job was cancelled, or its model or engine was closed."""


class PinnaWarning(UserWarning):
    """The job goes on, but something should be known, such as that a file is damaged."""


BY_STATUS: dict[int, type[Error]] = {
    raw.PINNA_ERROR_INVALID_ARGUMENT: InvalidArgumentError,
    raw.PINNA_ERROR_FILE: FileError,
    raw.PINNA_ERROR_MODEL_FORMAT: ModelFormatError,
    raw.PINNA_ERROR_AUDIO_FORMAT: AudioFormatError,
    raw.PINNA_ERROR_UNAVAILABLE: UnavailableError,
    raw.PINNA_ERROR_OUT_OF_MEMORY: OutOfMemoryError,
    raw.PINNA_ERROR_DEVICE: DeviceError,
    raw.PINNA_ERROR_LIMIT: LimitError,
    raw.PINNA_ERROR_CANCELLED: CancelledError,
    raw.PINNA_ERROR_SCRIPT_MISMATCH: ScriptMismatchError,
}


def error_of(status: int, message: str) -> Error:
    return BY_STATUS.get(status, Error)(message)
