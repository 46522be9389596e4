@tool
class_name PinnaModel
extends Resource
## A speech model, which any number of listeners and transcriptions can share.
##
## [method @GDScript.preload] gives one for a [code].pinna[/code] file. Its weights load in the background when it is
## first used, or at [method start_loading], and are freed with it.

## Emitted as the load goes on, with a value from 0 to 1.
signal load_progressed(fraction: float)
## Emitted when a load ends, however it does. On failure, [member error] has the cause.
signal load_finished(success: bool)
## Emitted when something should be known, such as why a GPU was passed over.
signal warned(message: String)
## Emitted before the weights are dropped, because of [method unload] or because a property has changed.
signal unloading

enum Backend {
	AUTO,  ## The best device that works.
	CPU,  ## The processor, which is always there.
	CUDA,  ## An NVIDIA GPU.
	VULKAN,  ## A GPU of any vendor.
}
enum Precision {
	BALANCED,  ## 16-bit operands.
	EXACT,  ## 32-bit floats throughout.
	FAST,  ## 8-bit operands where they are faster.
}

const Hub := preload("internal/hub.gd")
const Job := preload("internal/job.gd")

## A model that the Pinna dock or [code]pinna pack[/code] wrote, or a ggml file.
@export_file("*.pinna") var file := "":
	set(value):
		var before := file
		file = value
		_reload_if(value != before)
## Where the model runs. Changing this, or another property, loads a model that is in use again.
@export var backend := Backend.AUTO:
	set(value):
		var before := backend
		backend = value
		_reload_if(value != before)
## The [code]index[/code] of one of [method list_devices], or -1 for the back end's best device.
@export var device := -1:
	set(value):
		var before := device
		device = value
		_reload_if(value != before)
## The arithmetic that the model computes with.
@export var precision := Precision.FAST:
	set(value):
		var before := precision
		precision = value
		_reload_if(value != before)

## Why the last load failed, or an empty string.
var error := ""
## The name of the device that the model is loaded on, or an empty string.
var device_name := ""

var _core: PinnaCore
var _handle := 0
var _load_job := 0


## Lists the machine's devices, and must be awaited. Each has [code]backend[/code], [code]index[/code] and
## [code]name[/code]. A back end that cannot run has one entry, whose [code]unavailable[/code] says why.
static func list_devices() -> Array[Dictionary]:
	var event: Dictionary = await Job.new(Hub.get_instance().core.list_devices()).ended
	var devices: Array[Dictionary] = []
	devices.assign(event.get("devices", []))
	return devices


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _handle != 0:
		_core.unload_model(_handle)


## Starts to load the weights, unless they are loaded or loading. [signal load_finished] follows if it does start.
func start_loading() -> void:
	if _handle != 0:
		return
	error = ""
	var path := ResourceUID.get_id_path(ResourceUID.text_to_id(file)) if file.begins_with("uid://") else file
	var opened := FileAccess.open(path, FileAccess.READ)
	if opened == null:
		error = 'cannot open the model "%s": %s' % [path, error_string(FileAccess.get_open_error())]
		load_finished.emit.call_deferred(false)
		return
	_core = Hub.get_instance().core
	var started: Dictionary = _core.load_model(opened, backend, device, precision)
	_handle = started.model
	_load_job = started.job
	Hub.get_instance().watch(_load_job, _on_load_event)


## Loads the weights if need be, and must be awaited. Returns whether they are loaded.
func wait_until_loaded() -> bool:
	start_loading()
	while _load_job != 0:
		await load_finished
	return is_loaded()


func is_loaded() -> bool:
	return _handle != 0 and _load_job == 0


## Frees the weights, and cancels the model's transcriptions. A listener that is still listening loads them again.
func unload() -> void:
	if _handle == 0:
		return
	unloading.emit()
	_core.unload_model(_handle)
	_handle = 0
	device_name = ""


## Starts to transcribe a stream of any kind that ends by itself or has a length. A looping one is played once.
## [param options] may have [code]language[/code], [code]translate[/code], [code]prompt[/code] and [code]boost[/code],
## as a [PinnaListener] does, and [code]align_model[/code], a CTC model that times the words and their letters.
## With [code]speaker_model[/code], a speaker encoder, each segment gets its speaker, and the options of
## [method diarize] apply too. With [code]separate_channels[/code], the left and the right channel are the speakers.
## [codeblock]
## var result: PinnaTranscription = await model.transcribe(line).finished
## [/codeblock]
func transcribe(stream: AudioStream, options := {}) -> PinnaTranscription:
	var transcription := PinnaTranscription.new(self, options)
	transcription.start(stream)
	return transcription


## Does the same for a WAV, Ogg Vorbis or MP3 file, in the project or outside it.
func transcribe_file(path: String, options := {}) -> PinnaTranscription:
	var transcription := PinnaTranscription.new(self, options)
	transcription.start_from_file(path)
	return transcription


## Starts to find when each word and letter of [param text] is spoken in a stream. The result has a segment for each
## line that is spoken. [param options] may have [code]language[/code]. To do this at import, see [PinnaLine].
func align(stream: AudioStream, text: String, options := {}) -> PinnaTranscription:
	var alignment := PinnaTranscription.new(self, options)
	alignment.start_aligning(stream, text)
	return alignment


## Starts to find who spoke when with a speaker encoder, which gives [member PinnaTranscription.turns]. [param options]
## may have [code]speaker_count[/code], [code]voices[/code] as a [PinnaListener] does, and [code]channel[/code], which
## is 0 for only the left and 1 for only the right.
func diarize(stream: AudioStream, options := {}) -> PinnaTranscription:
	var diarization := PinnaTranscription.new(self, options, &"diarize")
	diarization.start(stream)
	return diarization


## Starts to compute [member PinnaTranscription.embedding] with a speaker encoder, from a few seconds of one voice.
func embed(stream: AudioStream) -> PinnaTranscription:
	var embedding := PinnaTranscription.new(self, {}, &"embed")
	embedding.start(stream)
	return embedding


## Starts to load the weights if need be, and returns the native handle, or 0 if the load could not start.
func get_handle() -> int:
	start_loading()
	return _handle


func _reload_if(has_changed: bool) -> void:
	if not has_changed:
		return
	if _handle != 0:
		unload()
		start_loading()
	emit_changed()


func _on_load_event(event: Dictionary) -> void:
	if event.job != _load_job:
		return
	if event.type == Hub.Event.PROGRESS:
		load_progressed.emit(event.progress)
	elif event.type == Hub.Event.WARNING:
		Hub.report_warning(warned, event.text)
	elif Hub.is_final(event):
		_load_job = 0
		if event.type == Hub.Event.DONE and _handle != 0:
			device_name = event.device.name
		else:
			error = event.text if event.type == Hub.Event.FAILED else "the model was unloaded"
			_core.unload_model(_handle)
			_handle = 0
		load_finished.emit(is_loaded())
