// bindings/generator/generate wrote this file from pinna.h, which documents every name.

use core::ffi::{c_char, c_void};

pub type pinna_job = u64;
pub type pinna_model = u64;
pub type pinna_status = i32;
pub type pinna_switch = i32;
pub type pinna_backend = i32;
pub type pinna_device_kind = i32;
pub type pinna_precision = i32;
pub type pinna_sample_format = i32;
pub type pinna_task = i32;
pub type pinna_event_type = i32;

pub const PINNA_OK: i32 = 0;
pub const PINNA_ERROR_INVALID_ARGUMENT: i32 = 1;
pub const PINNA_ERROR_FILE: i32 = 2;
pub const PINNA_ERROR_MODEL_FORMAT: i32 = 3;
pub const PINNA_ERROR_AUDIO_FORMAT: i32 = 4;
pub const PINNA_ERROR_UNAVAILABLE: i32 = 5;
pub const PINNA_ERROR_OUT_OF_MEMORY: i32 = 6;
pub const PINNA_ERROR_DEVICE: i32 = 7;
pub const PINNA_ERROR_LIMIT: i32 = 8;
pub const PINNA_ERROR_CANCELLED: i32 = 9;
pub const PINNA_ERROR_INTERNAL: i32 = 10;
pub const PINNA_ERROR_FORKED: i32 = 11;
pub const PINNA_ERROR_SCRIPT_MISMATCH: i32 = 12;
pub const PINNA_DEFAULT: i32 = 0;
pub const PINNA_ON: i32 = 1;
pub const PINNA_OFF: i32 = 2;
pub const PINNA_BACKEND_AUTO: i32 = 0;
pub const PINNA_BACKEND_CPU: i32 = 1;
pub const PINNA_BACKEND_CUDA: i32 = 2;
pub const PINNA_BACKEND_VULKAN: i32 = 3;
pub const PINNA_DEVICE_CPU: i32 = 0;
pub const PINNA_DEVICE_DISCRETE_GPU: i32 = 1;
pub const PINNA_DEVICE_INTEGRATED_GPU: i32 = 2;
pub const PINNA_DEVICE_SOFTWARE_GPU: i32 = 3;
pub const PINNA_PRECISION_BALANCED: i32 = 0;
pub const PINNA_PRECISION_EXACT: i32 = 1;
pub const PINNA_PRECISION_FAST: i32 = 2;
pub const PINNA_CAN_TRANSCRIBE: i32 = 1;
pub const PINNA_CAN_MATCH_COMMANDS: i32 = 2;
pub const PINNA_CAN_ENCODE: i32 = 4;
pub const PINNA_CAN_EMBED: i32 = 8;
pub const PINNA_CAN_CLASSIFY_FRAMES: i32 = 16;
pub const PINNA_READ_END: i32 = -1;
pub const PINNA_READ_ERROR: i32 = -2;
pub const PINNA_SAMPLES_FROM_HEADER: i32 = 0;
pub const PINNA_SAMPLES_S16LE: i32 = 1;
pub const PINNA_SAMPLES_S24LE: i32 = 2;
pub const PINNA_SAMPLES_S32LE: i32 = 3;
pub const PINNA_SAMPLES_F32LE: i32 = 4;
pub const PINNA_SAMPLES_U8: i32 = 5;
pub const PINNA_SAMPLES_MULAW: i32 = 6;
pub const PINNA_SAMPLES_ALAW: i32 = 7;
pub const PINNA_TASK_DEFAULT: i32 = 0;
pub const PINNA_TASK_TRANSCRIBE: i32 = 1;
pub const PINNA_TASK_TRANSLATE: i32 = 2;
pub const PINNA_REFERENCE_OFF: i32 = 0;
pub const PINNA_REFERENCE: i32 = 1;
pub const PINNA_REFERENCE_FIXED_SEEK: i32 = 2;
pub const PINNA_EVENT_DONE: i32 = 1;
pub const PINNA_EVENT_FAILED: i32 = 2;
pub const PINNA_EVENT_CANCELLED: i32 = 3;
pub const PINNA_EVENT_PROGRESS: i32 = 4;
pub const PINNA_EVENT_WARNING: i32 = 5;
pub const PINNA_EVENT_LANGUAGE: i32 = 6;
pub const PINNA_EVENT_SPEECH: i32 = 7;
pub const PINNA_EVENT_SEGMENT: i32 = 8;
pub const PINNA_EVENT_FRAMES: i32 = 9;
pub const PINNA_EVENT_SPEECH_STARTED: i32 = 10;
pub const PINNA_EVENT_SPEECH_ENDED: i32 = 11;
pub const PINNA_EVENT_TENTATIVE: i32 = 12;
pub const PINNA_EVENT_COMMAND: i32 = 13;
pub const PINNA_EVENT_DROPPED: i32 = 14;
pub const PINNA_EVENT_UTTERANCE_DONE: i32 = 15;
pub const PINNA_EVENT_UNTRANSCRIBED: i32 = 16;
pub const PINNA_EVENT_TURN: i32 = 17;
pub const PINNA_EVENT_UNSPOKEN: i32 = 18;

#[repr(C)]
pub struct pinna_engine {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_array {
    pub items: *const c_void,
    pub count: usize,
    pub stride: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_engine_options {
    pub size: usize,
    pub threads: i32,
    pub low_priority: pinna_switch,
    pub slice_ms: f32,
    pub cache_folder: *const c_char,
    pub wake: Option<unsafe extern "C" fn(user: *mut c_void)>,
    pub log: Option<unsafe extern "C" fn(user: *mut c_void, message: *const c_char)>,
    pub user: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_device {
    pub backend: pinna_backend,
    pub index: i32,
    pub kind: pinna_device_kind,
    pub memory_bytes: u64,
    pub name: *const c_char,
    pub kernel_sets: *const c_char,
    pub unavailable: *const c_char,
    pub driver: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_kernel_error {
    pub name: *const c_char,
    pub error: f32,
    pub tolerance: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_device_check {
    pub kernels: pinna_array,
    pub flops: f64,
    pub bytes_per_second: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_model_options {
    pub size: usize,
    pub path: *const c_char,
    pub data: *const c_void,
    pub data_size: usize,
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
    pub user: *mut c_void,
    pub backend: pinna_backend,
    pub device: i32,
    pub kernel_set: *const c_char,
    pub precision: pinna_precision,
    pub parallel_windows: i32,
    pub read: Option<unsafe extern "C" fn(user: *mut c_void, offset: u64, bytes: *mut c_void, count: usize) -> i32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_model_info {
    pub mels: i32,
    pub width: i32,
    pub heads: i32,
    pub encoder_layers: i32,
    pub decoder_layers: i32,
    pub vocabulary: i32,
    pub parallel_windows: i32,
    pub precision: pinna_precision,
    pub memory_bytes: u64,
    pub name: *const c_char,
    pub languages: *const c_char,
    pub language_names: *const c_char,
    pub device: *const pinna_device,
    pub family: *const c_char,
    pub capabilities: u32,
    pub frames_per_second: f32,
    pub window_frames: i32,
    pub max_tokens: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_audio {
    pub size: usize,
    pub path: *const c_char,
    pub samples: *const f32,
    pub read: Option<unsafe extern "C" fn(user: *mut c_void, samples: *mut f32, frames: i64) -> i64>,
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
    pub user: *mut c_void,
    pub frames: i64,
    pub sample_rate: i32,
    pub channels: i32,
    pub sample_format: pinna_sample_format,
    pub channel: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_voice {
    pub name: *const c_char,
    pub embedding: *const f32,
    pub width: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_transcribe_options {
    pub size: usize,
    pub language: *const c_char,
    pub translate: i32,
    pub detect_language_only: i32,
    pub prompt: *const c_char,
    pub boost: *const *const c_char,
    pub boost_count: usize,
    pub commands: *const *const c_char,
    pub command_count: usize,
    pub word_times: i32,
    pub speech_detector: pinna_switch,
    pub reference: i32,
    pub offset_ms: i64,
    pub duration_ms: i64,
    pub batch: i32,
    pub beam_size: i32,
    pub best_of: i32,
    pub temperature: f32,
    pub temperature_step: f32,
    pub compression_limit: f32,
    pub logprob_threshold: f32,
    pub no_speech_threshold: f32,
    pub max_history: i32,
    pub seed: u32,
    pub carry_prompt: i32,
    pub timestamp_tokens: pinna_switch,
    pub task: pinna_task,
    pub command_templates: *const c_char,
    pub speaker_model: pinna_model,
    pub voices: *const pinna_voice,
    pub voice_count: usize,
    pub speaker_count: i32,
    pub separate_channels: i32,
    pub align_model: pinna_model,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_encode_options {
    pub size: usize,
    pub layer: i32,
    pub fitted_window: pinna_switch,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_align_options {
    pub size: usize,
    pub language: *const c_char,
    pub speech_detector: pinna_switch,
    pub offset_ms: i64,
    pub duration_ms: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_stream_options {
    pub size: usize,
    pub sample_rate: i32,
    pub channels: i32,
    pub pause_ms: i32,
    pub backlog_ms: i32,
    pub tentative: i32,
    pub budget: f32,
    pub fitted_window: pinna_switch,
    pub chunk_ms: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_token {
    pub id: i32,
    pub probability: f32,
    pub from_ms: i64,
    pub to_ms: i64,
    pub text: *const c_char,
    pub special: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_letter {
    pub text: *const c_char,
    pub from_ms: i64,
    pub to_ms: i64,
    pub probability: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_word {
    pub text: *const c_char,
    pub from_ms: i64,
    pub to_ms: i64,
    pub probability: f32,
    pub speaker: *const c_char,
    pub letters: pinna_array,
    pub unspoken: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_slot {
    pub name: *const c_char,
    pub text: *const c_char,
    pub number: i64,
    pub is_number: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_event {
    pub size: usize,
    pub r#type: pinna_event_type,
    pub status: pinna_status,
    pub job: pinna_job,
    pub text: *const c_char,
    pub from_ms: i64,
    pub to_ms: i64,
    pub progress: f32,
    pub probability: f32,
    pub mean_logprob: f32,
    pub no_speech_probability: f32,
    pub no_speech: i32,
    pub command: i32,
    pub tokens: pinna_array,
    pub words: pinna_array,
    pub frames: pinna_array,
    pub devices: pinna_array,
    pub model_info: *const pinna_model_info,
    pub command_list: i64,
    pub language: *const c_char,
    pub device_check: *const pinna_device_check,
    pub heard: *const c_char,
    pub slot_values: pinna_array,
    pub speaker: *const c_char,
    pub line: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pinna_cue_options {
    pub size: usize,
    pub max_lines: i32,
    pub line_length: i32,
    pub cjk_line_length: i32,
    pub characters_per_second: f32,
    pub min_duration_ms: i64,
    pub max_duration_ms: i64,
    pub earliest_ms: i64,
    pub label_length: i32,
}

unsafe extern "C" {
    pub fn pinna_version() -> *const c_char;
    pub fn pinna_engine_options_init(options: *mut pinna_engine_options, size: usize);
    pub fn pinna_engine_create(options: *const pinna_engine_options) -> *mut pinna_engine;
    pub fn pinna_engine_destroy(engine: *mut pinna_engine);
    pub fn pinna_list_devices(engine: *mut pinna_engine) -> pinna_job;
    pub fn pinna_check_device(engine: *mut pinna_engine, backend: pinna_backend, device: i32, kernel_set: *const c_char) -> pinna_job;
    pub fn pinna_model_options_init(options: *mut pinna_model_options, size: usize);
    pub fn pinna_model_load(engine: *mut pinna_engine, options: *const pinna_model_options, model: *mut pinna_model) -> pinna_job;
    pub fn pinna_model_inspect(engine: *mut pinna_engine, options: *const pinna_model_options) -> pinna_job;
    pub fn pinna_model_pack(engine: *mut pinna_engine, options: *const pinna_model_options, path: *const c_char) -> pinna_job;
    pub fn pinna_model_describe(engine: *mut pinna_engine, model: pinna_model) -> *const pinna_model_info;
    pub fn pinna_model_unload(engine: *mut pinna_engine, model: pinna_model);
    pub fn pinna_audio_init(audio: *mut pinna_audio, size: usize);
    pub fn pinna_transcribe_options_init(options: *mut pinna_transcribe_options, size: usize);
    pub fn pinna_transcribe(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio, options: *const pinna_transcribe_options) -> pinna_job;
    pub fn pinna_encode(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio, tensor: *mut u64) -> pinna_job;
    pub fn pinna_encode_options_init(options: *mut pinna_encode_options, size: usize);
    pub fn pinna_encode_with_options(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio, options: *const pinna_encode_options, tensor: *mut u64) -> pinna_job;
    pub fn pinna_decode(engine: *mut pinna_engine, audio: *const pinna_audio, write: Option<unsafe extern "C" fn(user: *mut c_void, samples: *const f32, count: i64) -> i32>, user: *mut c_void) -> pinna_job;
    pub fn pinna_align_options_init(options: *mut pinna_align_options, size: usize);
    pub fn pinna_align(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio, script: *const c_char, options: *const pinna_align_options) -> pinna_job;
    pub fn pinna_embed(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio) -> pinna_job;
    pub fn pinna_diarize(engine: *mut pinna_engine, model: pinna_model, audio: *const pinna_audio, options: *const pinna_transcribe_options) -> pinna_job;
    pub fn pinna_stream_options_init(options: *mut pinna_stream_options, size: usize);
    pub fn pinna_stream_open(engine: *mut pinna_engine, model: pinna_model, options: *const pinna_stream_options, transcribe_options: *const pinna_transcribe_options) -> pinna_job;
    pub fn pinna_stream_push(engine: *mut pinna_engine, stream: pinna_job, samples: *const f32, frames: i64) -> pinna_status;
    pub fn pinna_stream_end_utterance(engine: *mut pinna_engine, stream: pinna_job) -> pinna_status;
    pub fn pinna_stream_set_commands(engine: *mut pinna_engine, stream: pinna_job, commands: *const *const c_char, count: usize) -> pinna_status;
    pub fn pinna_stream_set_command_templates(engine: *mut pinna_engine, stream: pinna_job, commands: *const *const c_char, count: usize, templates: *const c_char) -> pinna_status;
    pub fn pinna_stream_finish(engine: *mut pinna_engine, stream: pinna_job) -> pinna_status;
    pub fn pinna_cancel(engine: *mut pinna_engine, job: pinna_job);
    pub fn pinna_poll(engine: *mut pinna_engine) -> *const pinna_event;
    pub fn pinna_wait(engine: *mut pinna_engine, timeout_ms: i32) -> *const pinna_event;
    pub fn pinna_cue_options_init(options: *mut pinna_cue_options, size: usize);
    pub fn pinna_build_cues(engine: *mut pinna_engine, words: *const pinna_array, options: *const pinna_cue_options) -> pinna_job;
}
