@tool
class_name PinnaTranscription
extends RefCounted
## A job that [method PinnaModel.transcribe] or a like method has started, and its results.
##
## Times are in seconds from the start of the audio.

## Emitted as the work goes on, with a value from 0 to 1 if the audio's length is known.
signal progressed(fraction: float)
## Emitted for each new entry of [member segments].
signal segment_added(segment: Dictionary)
## Emitted when something should be known, such as that some speech gave no text.
signal warned(message: String)
## Emitted once, when the transcription has succeeded, failed or been cancelled.
signal finished(result: PinnaTranscription)

const Hub := preload("internal/hub.gd")
const OPTIONS := {
	language = TYPE_STRING,
	translate = TYPE_BOOL,
	prompt = TYPE_STRING,
	boost = TYPE_PACKED_STRING_ARRAY,
	align_model = TYPE_OBJECT,
	speaker_model = TYPE_OBJECT,
	speaker_count = TYPE_INT,
	voices = TYPE_DICTIONARY,
	separate_channels = TYPE_BOOL,
	channel = TYPE_INT,
}
const ALIGN_OPTIONS := {language = TYPE_STRING}
const MODEL_OPTIONS: Array[String] = ["align_model", "speaker_model"]

## All the text so far.
var text: String:
	get:
		return _text.strip_edges()
## Each segment has [code]text[/code], [code]from[/code], [code]to[/code] and [code]words[/code]. That of an alignment
## also has [code]line[/code], the number of the text's line, counted from 1. If speakers are told apart, each
## segment and word has a [code]speaker[/code]: an enrolled voice's name, or a number such as "0".
var segments: Array[Dictionary] = []
## Each word has [code]text[/code], with its leading space, [code]from[/code], [code]to[/code] and
## [code]probability[/code]. An aligned one has [code]letters[/code] with the same four, unless it is
## [code]unspoken[/code].
var words: Array[Dictionary] = []
## The speech for which the model gave no text, or which the aligned text lacks. Each entry has [code]from[/code] and
## [code]to[/code].
var untranscribed: Array[Dictionary] = []
## The parts of the aligned text that nobody speaks. Each has [code]text[/code], [code]line[/code] and
## [code]from[/code].
var unspoken: Array[Dictionary] = []
## Who spoke when. Each turn has [code]speaker[/code], [code]from[/code] and [code]to[/code].
var turns: Array[Dictionary] = []
## The result of [method PinnaModel.embed], which has a length of 1. It identifies the person who spoke.
var embedding := PackedFloat32Array()
## The code of the language that was spoken first, such as "en".
var language := ""
## Why the transcription failed or that it was cancelled, or an empty string. The results so far stay valid.
var error := ""
## Whether [signal finished] has been emitted.
var is_finished := false
## Whether the transcription was cancelled.
var is_cancelled := false

var _model: PinnaModel
var _options: Dictionary
# This method of the native core starts the job, unless that is an alignment.
var _method: StringName
var _job := 0
var _text := ""
# This is null unless the job is an alignment.
var _text_to_align: Variant


# Godot's decoders report a file of another format poorly, so the first bytes choose the decoder.
static func _decode(path: String) -> AudioStream:
	if path.begins_with("res://") or path.begins_with("uid://"):
		if ResourceLoader.exists(path):
			return load(path) as AudioStream
	var bytes := FileAccess.get_file_as_bytes(path)
	var magic := bytes.slice(0, 4).get_string_from_ascii()
	if magic == "RIFF":
		return AudioStreamWAV.load_from_buffer(_with_plain_format(bytes))
	if magic == "OggS":
		return AudioStreamOggVorbis.load_from_buffer(bytes)
	if magic.begins_with("ID3") or (bytes.size() > 0 and bytes[0] == 0xff):
		return AudioStreamMP3.load_from_buffer(bytes)
	return null


# Godot refuses WAVE_FORMAT_EXTENSIBLE, in which most programs write 24 bits. It names the plain format further on.
static func _with_plain_format(wav: PackedByteArray) -> PackedByteArray:
	var chunk := 12
	while chunk + 34 <= wav.size() and wav.slice(chunk, chunk + 4) != "fmt ".to_ascii_buffer():
		chunk += 8 + (wav.decode_u32(chunk + 4) + 1) / 2 * 2
	if chunk + 34 <= wav.size() and wav.decode_u16(chunk + 8) == 0xfffe:
		wav.encode_u16(chunk + 8, wav.decode_u16(chunk + 32))
	return wav


# The other kinds of stream loop only at their end, where the transcription stops anyway.
static func _without_loop(stream: AudioStream) -> AudioStream:
	if stream is not AudioStreamWAV or stream.loop_mode == AudioStreamWAV.LOOP_DISABLED:
		return stream
	var once: AudioStreamWAV = stream.duplicate()
	once.loop_mode = AudioStreamWAV.LOOP_DISABLED
	return once


func _init(model: PinnaModel, options: Dictionary, method := &"transcribe") -> void:
	_model = model
	_method = method
	_options = options.duplicate()


## Stops the work soon. [signal finished] still follows.
func cancel() -> void:
	is_cancelled = not is_finished or is_cancelled
	Hub.get_instance().core.cancel(_job)


## Use [method PinnaModel.transcribe], which calls this.
func start(stream: AudioStream) -> void:
	var problem := _find_problem(stream)
	if not problem.is_empty():
		_fail(problem)
		return
	var decoding := {word_times = true, channel = -1}
	for key: String in _options:
		decoding[key] = type_convert(_options[key], OPTIONS[key])
	for key in MODEL_OPTIONS:
		if _options.get(key) != null:
			decoding[key] = _options[key].get_handle()
	var playback := _without_loop(stream).instantiate_playback()
	if playback == null:
		_fail("the audio stream is empty, or cannot be played")
		return
	playback.start()
	var rate := int(AudioServer.get_mix_rate())
	var frames := ceili(stream.get_length() * rate)
	var core: PinnaCore = Hub.get_instance().core
	if _text_to_align != null:
		_job = core.align(_model.get_handle(), playback, frames, rate, _text_to_align, decoding.get("language", ""))
	else:
		_job = core.call(_method, _model.get_handle(), playback, frames, rate, decoding)
	Hub.get_instance().watch(_job, _on_event, self)


## Use [method PinnaModel.align], which calls this.
func start_aligning(stream: AudioStream, text_to_align: String) -> void:
	_text_to_align = text_to_align
	start(stream)


## Use [method PinnaModel.transcribe_file], which calls this.
func start_from_file(path: String) -> void:
	if not ResourceLoader.exists(path) and not FileAccess.file_exists(path):
		_fail('there is no file "%s"' % path)
		return
	Hub.get_instance().run_on_thread(_decode.bind(path), _on_decoded.bind(path), self)


func _on_decoded(stream: AudioStream, path: String) -> void:
	if is_cancelled:
		_on_event({type = Hub.Event.CANCELLED, text = "the job was cancelled"})
	elif stream == null:
		_fail('"%s" is not WAV, Ogg Vorbis or MP3 audio that Godot can read' % path)
	else:
		start(stream)


func _find_problem(stream: AudioStream) -> String:
	var known := OPTIONS if _text_to_align == null else ALIGN_OPTIONS
	for key: String in _options:
		if not known.has(key):
			return 'there is no option "%s"; the options are %s' % [key, ", ".join(known.keys())]
	for key in MODEL_OPTIONS:
		var other: Variant = _options.get(key)
		if other != null and (other is not PinnaModel or other.get_handle() == 0):
			return other.error if other is PinnaModel else key + " must be a PinnaModel"
	if stream == null:
		return "the audio stream is null"
	if stream is AudioStreamMicrophone or stream is AudioStreamGenerator or stream is AudioStreamPolyphonic:
		return "an %s never ends: use a PinnaListener" % stream.get_class()
	return _model.error if _model.get_handle() == 0 else ""


# The failure comes in a later frame, so that the caller can await it.
func _fail(message: String) -> void:
	Hub.get_instance().fail_later(message, _on_event, self)


func _on_event(event: Dictionary) -> void:
	# A model that fails to load is unloaded, which cancels the jobs that wait for it.
	if event.type == Hub.Event.CANCELLED and not is_cancelled and not _model.error.is_empty():
		event = {type = Hub.Event.FAILED, text = _model.error}
	match event.type:
		Hub.Event.PROGRESS:
			if event.progress >= 0:
				progressed.emit(event.progress)
		Hub.Event.WARNING:
			Hub.report_warning(warned, event.text)
		Hub.Event.LANGUAGE:
			language = event.text
		Hub.Event.SEGMENT:
			var segment := {text = event.text, from = event.from, to = event.to, words = event.words}
			if event.has("line"):
				segment.line = event.line
			if event.has("speaker"):
				segment.speaker = event.speaker
			_add_segment(segment)
		Hub.Event.TURN:
			turns.append({speaker = event.speaker, from = event.from, to = event.to})
		Hub.Event.UNTRANSCRIBED:
			untranscribed.append({from = event.from, to = event.to})
		Hub.Event.UNSPOKEN:
			unspoken.append({text = event.text, line = event.line, from = event.from})
		Hub.Event.DONE, Hub.Event.FAILED, Hub.Event.CANCELLED:
			error = "" if event.type == Hub.Event.DONE else event.text
			is_cancelled = event.type == Hub.Event.CANCELLED
			embedding = PackedFloat32Array(event.get("embedding", []))
			is_finished = true
			_model = null
			finished.emit(self)


func _add_segment(segment: Dictionary) -> void:
	_text += segment.text
	segments.append(segment)
	words.append_array(segment.words)
	segment_added.emit(segment)
