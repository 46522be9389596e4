"""bindings/generator/generate wrote this file from pinna.h, which documents every name."""

# ruff: noqa: E501
# fmt: off

import ctypes as c

from ._library import library

PINNA_OK = 0
PINNA_ERROR_INVALID_ARGUMENT = 1
PINNA_ERROR_FILE = 2
PINNA_ERROR_MODEL_FORMAT = 3
PINNA_ERROR_AUDIO_FORMAT = 4
PINNA_ERROR_UNAVAILABLE = 5
PINNA_ERROR_OUT_OF_MEMORY = 6
PINNA_ERROR_DEVICE = 7
PINNA_ERROR_LIMIT = 8
PINNA_ERROR_CANCELLED = 9
PINNA_ERROR_INTERNAL = 10
PINNA_ERROR_FORKED = 11
PINNA_ERROR_SCRIPT_MISMATCH = 12
PINNA_DEFAULT = 0
PINNA_ON = 1
PINNA_OFF = 2
PINNA_BACKEND_AUTO = 0
PINNA_BACKEND_CPU = 1
PINNA_BACKEND_CUDA = 2
PINNA_BACKEND_VULKAN = 3
PINNA_DEVICE_CPU = 0
PINNA_DEVICE_DISCRETE_GPU = 1
PINNA_DEVICE_INTEGRATED_GPU = 2
PINNA_DEVICE_SOFTWARE_GPU = 3
PINNA_PRECISION_BALANCED = 0
PINNA_PRECISION_EXACT = 1
PINNA_PRECISION_FAST = 2
PINNA_CAN_TRANSCRIBE = 1
PINNA_CAN_MATCH_COMMANDS = 2
PINNA_CAN_ENCODE = 4
PINNA_CAN_EMBED = 8
PINNA_CAN_CLASSIFY_FRAMES = 16
PINNA_READ_END = -1
PINNA_READ_ERROR = -2
PINNA_SAMPLES_FROM_HEADER = 0
PINNA_SAMPLES_S16LE = 1
PINNA_SAMPLES_S24LE = 2
PINNA_SAMPLES_S32LE = 3
PINNA_SAMPLES_F32LE = 4
PINNA_SAMPLES_U8 = 5
PINNA_SAMPLES_MULAW = 6
PINNA_SAMPLES_ALAW = 7
PINNA_TASK_DEFAULT = 0
PINNA_TASK_TRANSCRIBE = 1
PINNA_TASK_TRANSLATE = 2
PINNA_REFERENCE_OFF = 0
PINNA_REFERENCE = 1
PINNA_REFERENCE_FIXED_SEEK = 2
PINNA_EVENT_DONE = 1
PINNA_EVENT_FAILED = 2
PINNA_EVENT_CANCELLED = 3
PINNA_EVENT_PROGRESS = 4
PINNA_EVENT_WARNING = 5
PINNA_EVENT_LANGUAGE = 6
PINNA_EVENT_SPEECH = 7
PINNA_EVENT_SEGMENT = 8
PINNA_EVENT_FRAMES = 9
PINNA_EVENT_SPEECH_STARTED = 10
PINNA_EVENT_SPEECH_ENDED = 11
PINNA_EVENT_TENTATIVE = 12
PINNA_EVENT_COMMAND = 13
PINNA_EVENT_DROPPED = 14
PINNA_EVENT_UTTERANCE_DONE = 15
PINNA_EVENT_UNTRANSCRIBED = 16
PINNA_EVENT_TURN = 17
PINNA_EVENT_UNSPOKEN = 18


class pinna_array(c.Structure):
    _fields_ = (
        ("items", c.c_void_p),
        ("count", c.c_size_t),
        ("stride", c.c_size_t),
    )


class pinna_engine_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("threads", c.c_int32),
        ("low_priority", c.c_int32),
        ("slice_ms", c.c_float),
        ("cache_folder", c.c_char_p),
        ("wake", c.CFUNCTYPE(None, c.c_void_p)),
        ("log", c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)),
        ("user", c.c_void_p),
    )


class pinna_device(c.Structure):
    _fields_ = (
        ("backend", c.c_int32),
        ("index", c.c_int32),
        ("kind", c.c_int32),
        ("memory_bytes", c.c_uint64),
        ("name", c.c_char_p),
        ("kernel_sets", c.c_char_p),
        ("unavailable", c.c_char_p),
        ("driver", c.c_char_p),
    )


class pinna_kernel_error(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("error", c.c_float),
        ("tolerance", c.c_float),
    )


class pinna_device_check(c.Structure):
    _fields_ = (
        ("kernels", pinna_array),
        ("flops", c.c_double),
        ("bytes_per_second", c.c_double),
    )


class pinna_model_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("path", c.c_char_p),
        ("data", c.c_void_p),
        ("data_size", c.c_size_t),
        ("release", c.CFUNCTYPE(None, c.c_void_p)),
        ("user", c.c_void_p),
        ("backend", c.c_int32),
        ("device", c.c_int32),
        ("kernel_set", c.c_char_p),
        ("precision", c.c_int32),
        ("parallel_windows", c.c_int32),
        ("read", c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64, c.c_void_p, c.c_size_t)),
    )


class pinna_model_info(c.Structure):
    _fields_ = (
        ("mels", c.c_int32),
        ("width", c.c_int32),
        ("heads", c.c_int32),
        ("encoder_layers", c.c_int32),
        ("decoder_layers", c.c_int32),
        ("vocabulary", c.c_int32),
        ("parallel_windows", c.c_int32),
        ("precision", c.c_int32),
        ("memory_bytes", c.c_uint64),
        ("name", c.c_char_p),
        ("languages", c.c_char_p),
        ("language_names", c.c_char_p),
        ("device", c.POINTER(pinna_device)),
        ("family", c.c_char_p),
        ("capabilities", c.c_uint32),
        ("frames_per_second", c.c_float),
        ("window_frames", c.c_int32),
        ("max_tokens", c.c_int32),
    )


class pinna_audio(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("path", c.c_char_p),
        ("samples", c.POINTER(c.c_float)),
        ("read", c.CFUNCTYPE(c.c_int64, c.c_void_p, c.POINTER(c.c_float), c.c_int64)),
        ("release", c.CFUNCTYPE(None, c.c_void_p)),
        ("user", c.c_void_p),
        ("frames", c.c_int64),
        ("sample_rate", c.c_int32),
        ("channels", c.c_int32),
        ("sample_format", c.c_int32),
        ("channel", c.c_int32),
    )


class pinna_voice(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("embedding", c.POINTER(c.c_float)),
        ("width", c.c_size_t),
    )


class pinna_transcribe_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("language", c.c_char_p),
        ("translate", c.c_int32),
        ("detect_language_only", c.c_int32),
        ("prompt", c.c_char_p),
        ("boost", c.POINTER(c.c_char_p)),
        ("boost_count", c.c_size_t),
        ("commands", c.POINTER(c.c_char_p)),
        ("command_count", c.c_size_t),
        ("word_times", c.c_int32),
        ("speech_detector", c.c_int32),
        ("reference", c.c_int32),
        ("offset_ms", c.c_int64),
        ("duration_ms", c.c_int64),
        ("batch", c.c_int32),
        ("beam_size", c.c_int32),
        ("best_of", c.c_int32),
        ("temperature", c.c_float),
        ("temperature_step", c.c_float),
        ("compression_limit", c.c_float),
        ("logprob_threshold", c.c_float),
        ("no_speech_threshold", c.c_float),
        ("max_history", c.c_int32),
        ("seed", c.c_uint32),
        ("carry_prompt", c.c_int32),
        ("timestamp_tokens", c.c_int32),
        ("task", c.c_int32),
        ("command_templates", c.c_char_p),
        ("speaker_model", c.c_uint64),
        ("voices", c.POINTER(pinna_voice)),
        ("voice_count", c.c_size_t),
        ("speaker_count", c.c_int32),
        ("separate_channels", c.c_int32),
        ("align_model", c.c_uint64),
    )


class pinna_encode_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("layer", c.c_int32),
        ("fitted_window", c.c_int32),
    )


class pinna_align_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("language", c.c_char_p),
        ("speech_detector", c.c_int32),
        ("offset_ms", c.c_int64),
        ("duration_ms", c.c_int64),
    )


class pinna_stream_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("sample_rate", c.c_int32),
        ("channels", c.c_int32),
        ("pause_ms", c.c_int32),
        ("backlog_ms", c.c_int32),
        ("tentative", c.c_int32),
        ("budget", c.c_float),
        ("fitted_window", c.c_int32),
        ("chunk_ms", c.c_int64),
    )


class pinna_token(c.Structure):
    _fields_ = (
        ("id", c.c_int32),
        ("probability", c.c_float),
        ("from_ms", c.c_int64),
        ("to_ms", c.c_int64),
        ("text", c.c_char_p),
        ("special", c.c_int32),
    )


class pinna_letter(c.Structure):
    _fields_ = (
        ("text", c.c_char_p),
        ("from_ms", c.c_int64),
        ("to_ms", c.c_int64),
        ("probability", c.c_float),
    )


class pinna_word(c.Structure):
    _fields_ = (
        ("text", c.c_char_p),
        ("from_ms", c.c_int64),
        ("to_ms", c.c_int64),
        ("probability", c.c_float),
        ("speaker", c.c_char_p),
        ("letters", pinna_array),
        ("unspoken", c.c_int32),
    )


class pinna_slot(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("text", c.c_char_p),
        ("number", c.c_int64),
        ("is_number", c.c_int32),
    )


class pinna_event(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("type", c.c_int32),
        ("status", c.c_int32),
        ("job", c.c_uint64),
        ("text", c.c_char_p),
        ("from_ms", c.c_int64),
        ("to_ms", c.c_int64),
        ("progress", c.c_float),
        ("probability", c.c_float),
        ("mean_logprob", c.c_float),
        ("no_speech_probability", c.c_float),
        ("no_speech", c.c_int32),
        ("command", c.c_int32),
        ("tokens", pinna_array),
        ("words", pinna_array),
        ("frames", pinna_array),
        ("devices", pinna_array),
        ("model_info", c.POINTER(pinna_model_info)),
        ("command_list", c.c_int64),
        ("language", c.c_char_p),
        ("device_check", c.POINTER(pinna_device_check)),
        ("heard", c.c_char_p),
        ("slot_values", pinna_array),
        ("speaker", c.c_char_p),
        ("line", c.c_int32),
    )


class pinna_cue_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("max_lines", c.c_int32),
        ("line_length", c.c_int32),
        ("cjk_line_length", c.c_int32),
        ("characters_per_second", c.c_float),
        ("min_duration_ms", c.c_int64),
        ("max_duration_ms", c.c_int64),
        ("earliest_ms", c.c_int64),
        ("label_length", c.c_int32),
    )


pinna_version = c.CFUNCTYPE(c.c_char_p)(("pinna_version", library))
pinna_engine_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_engine_options), c.c_size_t)(("pinna_engine_options_init", library))
pinna_engine_create = c.CFUNCTYPE(c.c_void_p, c.POINTER(pinna_engine_options))(("pinna_engine_create", library))
pinna_engine_destroy = c.CFUNCTYPE(None, c.c_void_p)(("pinna_engine_destroy", library))
pinna_list_devices = c.CFUNCTYPE(c.c_uint64, c.c_void_p)(("pinna_list_devices", library))
pinna_check_device = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_int32, c.c_int32, c.c_char_p)(("pinna_check_device", library))
pinna_model_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_model_options), c.c_size_t)(("pinna_model_options_init", library))
pinna_model_load = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.POINTER(pinna_model_options), c.POINTER(c.c_uint64))(("pinna_model_load", library))
pinna_model_inspect = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.POINTER(pinna_model_options))(("pinna_model_inspect", library))
pinna_model_pack = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.POINTER(pinna_model_options), c.c_char_p)(("pinna_model_pack", library))
pinna_model_describe = c.CFUNCTYPE(c.POINTER(pinna_model_info), c.c_void_p, c.c_uint64)(("pinna_model_describe", library))
pinna_model_unload = c.CFUNCTYPE(None, c.c_void_p, c.c_uint64)(("pinna_model_unload", library))
pinna_audio_init = c.CFUNCTYPE(None, c.POINTER(pinna_audio), c.c_size_t)(("pinna_audio_init", library))
pinna_transcribe_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_transcribe_options), c.c_size_t)(("pinna_transcribe_options_init", library))
pinna_transcribe = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio), c.POINTER(pinna_transcribe_options))(("pinna_transcribe", library))
pinna_encode = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio), c.POINTER(c.c_uint64))(("pinna_encode", library))
pinna_encode_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_encode_options), c.c_size_t)(("pinna_encode_options_init", library))
pinna_encode_with_options = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio), c.POINTER(pinna_encode_options), c.POINTER(c.c_uint64))(("pinna_encode_with_options", library))
pinna_decode = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.POINTER(pinna_audio), c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(c.c_float), c.c_int64), c.c_void_p)(("pinna_decode", library))
pinna_align_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_align_options), c.c_size_t)(("pinna_align_options_init", library))
pinna_align = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio), c.c_char_p, c.POINTER(pinna_align_options))(("pinna_align", library))
pinna_embed = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio))(("pinna_embed", library))
pinna_diarize = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_audio), c.POINTER(pinna_transcribe_options))(("pinna_diarize", library))
pinna_stream_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_stream_options), c.c_size_t)(("pinna_stream_options_init", library))
pinna_stream_open = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.c_uint64, c.POINTER(pinna_stream_options), c.POINTER(pinna_transcribe_options))(("pinna_stream_open", library))
pinna_stream_push = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64, c.POINTER(c.c_float), c.c_int64)(("pinna_stream_push", library))
pinna_stream_end_utterance = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64)(("pinna_stream_end_utterance", library))
pinna_stream_set_commands = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64, c.POINTER(c.c_char_p), c.c_size_t)(("pinna_stream_set_commands", library))
pinna_stream_set_command_templates = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64, c.POINTER(c.c_char_p), c.c_size_t, c.c_char_p)(("pinna_stream_set_command_templates", library))
pinna_stream_finish = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64)(("pinna_stream_finish", library))
pinna_cancel = c.CFUNCTYPE(None, c.c_void_p, c.c_uint64)(("pinna_cancel", library))
pinna_poll = c.CFUNCTYPE(c.POINTER(pinna_event), c.c_void_p)(("pinna_poll", library))
pinna_wait = c.CFUNCTYPE(c.POINTER(pinna_event), c.c_void_p, c.c_int32)(("pinna_wait", library))
pinna_cue_options_init = c.CFUNCTYPE(None, c.POINTER(pinna_cue_options), c.c_size_t)(("pinna_cue_options_init", library))
pinna_build_cues = c.CFUNCTYPE(c.c_uint64, c.c_void_p, c.POINTER(pinna_array), c.POINTER(pinna_cue_options))(("pinna_build_cues", library))
