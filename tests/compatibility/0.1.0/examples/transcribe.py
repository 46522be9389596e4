"""Prints what is said in a file, through ctypes. Usage: python3 transcribe.py LIBRARY MODEL AUDIO

Pinna's structs start with their size and grow at their end, so a binding declares only the fields that it uses.
"""

import sys
from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p, sizeof

DONE, FAILED, SEGMENT = 1, 2, 8


class FromPath(Structure):
    """The start of both pinna_model_options and pinna_audio."""

    _fields_ = [("size", c_size_t), ("path", c_char_p)]


class Event(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("type", c_int32),
        ("status", c_int32),
        ("job", c_uint64),
        ("text", c_char_p),
        ("from_ms", c_int64),
        ("to_ms", c_int64),
    ]


def main(library: str, model_path: str, audio_path: str) -> None:
    pinna = CDLL(library)
    pinna.pinna_engine_create.restype = c_void_p
    pinna.pinna_transcribe.restype = c_uint64
    pinna.pinna_wait.restype = POINTER(Event)

    engine = c_void_p(pinna.pinna_engine_create(None))
    try:
        model = c_uint64()
        pinna.pinna_model_load(engine, byref(FromPath(sizeof(FromPath), model_path.encode())), byref(model))
        job = pinna.pinna_transcribe(engine, model, byref(FromPath(sizeof(FromPath), audio_path.encode())), None)
        while True:
            event = pinna.pinna_wait(engine, -1).contents
            if event.type == SEGMENT:
                print(f"{event.from_ms / 1000:.2f}-{event.to_ms / 1000:.2f}{event.text.decode()}")
            elif event.type == FAILED:
                sys.exit(event.text.decode())
            elif event.type == DONE and event.job == job:
                return
    finally:
        pinna.pinna_engine_destroy(engine)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
