"""Engines, and the functions that use a default one."""

import ctypes
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from typing_extensions import Unpack

from . import _raw as raw
from ._dispatcher import Dispatcher, Mailbox
from ._events import Device, ModelInfo, Segment, Word
from ._hub import locate
from ._job import Job
from ._model import Model
from ._options import CueOptions, ModelOptions, Precision, StrPath, c_string, check_names, filled, milliseconds
from ._progress import ProgressOption


def pipeline_cache() -> Path | None:
    """Returns the folder that the pinna command uses too. Without one, a GPU only starts more slowly."""
    with suppress(OSError, RuntimeError):
        base = os.environ.get("XDG_CACHE_HOME") or (os.environ.get("LOCALAPPDATA") if sys.platform == "win32" else None)
        folder = Path(base or Path.home() / ".cache") / "pinna/pipelines"
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    return None


def model_options(model: StrPath | bytes, options: ModelOptions) -> raw.pinna_model_options:
    check_names(options, ModelOptions.__annotations__)
    struct = filled(raw.pinna_model_options, options)
    if isinstance(model, bytes):
        struct.data, struct.data_size = ctypes.cast(ctypes.c_char_p(model), ctypes.c_void_p), len(model)
        struct.lent = model  # A cast does not keep its bytes alive.
    else:
        struct.path = c_string(locate(model))
    return struct


class Engine:
    """Owns models and the threads that run them. `pinna.load` uses a default engine, which suits most programs.

    `threads` is the number that the CPU back end computes with, or 0 for one on each core. With `low_priority`, the
    engine yields to the program's own threads and rendering.
    """

    def __init__(self, *, threads: int = 0, low_priority: bool = False) -> None:
        options = {"threads": threads, "low_priority": low_priority, "cache_folder": pipeline_cache()}
        self._dispatcher = Dispatcher(filled(raw.pinna_engine_options, options))

    def devices(self) -> list[Device]:
        """Lists the machine's devices, and the back ends that cannot run."""
        return Job(self._dispatcher, Mailbox(), raw.pinna_list_devices).wait().devices

    def load(
        self, model: StrPath | bytes, *, progress: ProgressOption = None, **options: Unpack[ModelOptions]
    ) -> Model:
        """Does what `pinna.load` does, on this engine."""
        return Model(self._dispatcher, model_options(model, options), progress)

    def inspect(self, model: StrPath | bytes, **options: Unpack[ModelOptions]) -> ModelInfo:
        """Describes a model without loading its weights."""
        struct = model_options(model, options)
        info = Job(self._dispatcher, Mailbox(struct), raw.pinna_model_inspect, struct).wait().model_info
        assert info is not None
        return info

    def pack(self, model: StrPath | bytes, path: StrPath, *, precision: Precision = "balanced") -> None:
        """Writes a model as one file, for an app to ship. `precision` says how narrow the stored weights may be."""
        struct = model_options(model, {"precision": precision})
        Job(self._dispatcher, Mailbox(struct), raw.pinna_model_pack, struct, c_string(os.fspath(path))).wait()

    def build_cues(self, words: Iterable[Word], **options: Unpack[CueOptions]) -> list[Segment]:
        """Does what `pinna.build_cues` does, on this engine."""
        check_names(options, CueOptions.__annotations__)
        structs = [
            raw.pinna_word(
                c_string(word.text),
                milliseconds(word.start),
                milliseconds(word.end),
                word.probability,
                c_string(word.speaker or ""),
            )
            for word in words
            if not word.unspoken
        ]
        items = (raw.pinna_word * len(structs))(*structs)
        array = raw.pinna_array(ctypes.addressof(items), len(items), ctypes.sizeof(raw.pinna_word))
        job = Job(self._dispatcher, Mailbox(), raw.pinna_build_cues, array, filled(raw.pinna_cue_options, options))
        return [event for event in job if isinstance(event, Segment)]

    def close(self) -> None:
        """Cancels every job, waits for them to end, and frees the models."""
        self._dispatcher.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@cache
def default_engine(_process: int) -> Engine:
    """An engine does not survive a fork, so each process has its own."""
    return Engine()


def devices() -> list[Device]:
    """Lists the machine's devices, and the back ends that cannot run."""
    return default_engine(os.getpid()).devices()


def build_cues(words: Iterable[Word], **options: Unpack[CueOptions]) -> list[Segment]:
    """Groups timed words into subtitle cues, whose texts have a line feed where a line breaks. See `CueOptions`."""
    return default_engine(os.getpid()).build_cues(words, **options)


def load(model: StrPath | bytes, *, progress: ProgressOption = None, **options: Unpack[ModelOptions]) -> Model:
    """Loads a model onto the best device, or onto the one that the options name. See `ModelOptions` for those.

    `model` is a name such as "base", an OWNER/REPOSITORY of the Hugging Face hub, the path of a model's folder or file,
    or the bytes of a packed model. The first two are downloaded into huggingface_hub's cache unless they are there.
    """
    return default_engine(os.getpid()).load(model, progress=progress, **options)
