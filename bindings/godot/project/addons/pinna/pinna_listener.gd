@tool
class_name PinnaListener
extends Node
## Listens to the microphone, an audio bus or pushed samples, and gives text or voice commands.
##
## Any number of listeners can share one [PinnaModel]. Every property can be changed while the node listens.

## Emitted when somebody starts to speak.
signal speech_started
## Emitted when they have stopped. The text or the command follows.
signal speech_ended
## Emitted with the utterance's text so far, whose end may still change.
signal partial_text(text: String)
## Emitted with an utterance's whole text.
signal final_text(text: String)
## Emitted for each piece of final text, with who said it, if there is a [member speaker_model].
signal speaker_text(speaker: String, text: String)
## Emitted when an utterance is one of the [member commands].
signal command_recognized(command: PinnaCommand)
## Emitted when it is none of them, with the text that was heard.
signal command_rejected(heard: String)
## Emitted when something should be known, such as that audio was lost.
signal warned(message: String)
## Emitted when listening cannot start or go on, and when new [member commands] are refused. After a failure of the
## first kind, the node tries again when a property of it or of its model changes.
signal failed(message: String)

enum Source {
	MICROPHONE,  ## The current [member AudioServer.input_device].
	BUS,  ## The audio bus that [member bus] names.
	PUSHED,  ## What [method push_samples] and [method push_frames] are given.
}

const Hub := preload("internal/hub.gd")
const BusTap := preload("internal/bus_tap.gd")
const Stream := preload("internal/stream.gd")
## People start to speak as they press the key, and let go of it early, so this much sound is kept on either side.
const TALK_MARGIN_SECONDS := 0.2

## The speech model.
@export var model: PinnaModel:
	set = _set_model
## Whether the node listens. When this is turned off, what was already said still gives its result.
@export var listening := true:
	set(value):
		listening = value
		_restart()
## Voice commands, such as [code]"open the door"[/code] or [code]"give {amount: 1..99} {item: gold|arrows}"[/code].
## If there are any, they take the place of text. To change them, assign a whole array.
@export var commands := PackedStringArray():
	set(value):
		commands = value.duplicate()
		if _stream != null:
			_stream.set_commands(commands)
		else:
			_restart()

@export_group("Audio")
## Where the sound comes from.
@export var source := Source.MICROPHONE:
	set(value):
		source = value
		_restart()
## The bus that [constant BUS] listens to, whether or not it is muted.
@export var bus := &"Master":
	set(value):
		bus = value
		_restart()
## The rate of pushed audio in Hz, or 0 for the project's mix rate.
@export var sample_rate := 0:
	set(value):
		sample_rate = value
		_restart()
## If this is on, the node hears only while [member talking] is, and no pause ends an utterance.
@export var push_to_talk := false:
	set(value):
		push_to_talk = value
		_restart()
## An input action that sets [member talking] while it is held.
@export var talk_action := &"":
	set(value):
		talk_action = value
		update_configuration_warnings()
## Without [member push_to_talk], a silence of this many seconds ends an utterance.
@export_range(0.1, 5.0, 0.05, "suffix:s") var pause := 0.5:
	set(value):
		pause = value
		_restart()

@export_group("Recognition")
## A code such as "en", several with commas between them, or "auto".
@export var language := "en":
	set(value):
		language = value
		_restart()
## Whether the text is translated into English.
@export var translate := false:
	set(value):
		translate = value
		_restart()
## Text whose style and spelling the model tends to follow.
@export_multiline var prompt := "":
	set(value):
		prompt = value
		_restart()
## Names and other rare words to favor in text.
@export var boost := PackedStringArray():
	set(value):
		boost = value
		_restart()
## The share of the time for which this node may keep the model's device busy.
@export_range(0.01, 1.0) var budget := 1.0:
	set(value):
		budget = value
		_restart()
## How many seconds of audio a Nemotron model encodes at a time, from 0.08 to 1.12. With 0, it is 0.56.
@export_range(0.0, 1.12, 0.08, "suffix:s") var chunk := 0.0:
	set(value):
		chunk = value
		_restart()

@export_group("Speakers")
## A speaker encoder, which tells the speakers apart. Those who are not in [member voices] are "0", "1" and so on, and
## are numbered afresh when a property changes.
@export var speaker_model: PinnaModel:
	set(value):
		speaker_model = value
		_restart()
## The most speakers that there can be, or 0 for no limit.
@export_range(0, 100) var speaker_count := 0:
	set(value):
		speaker_count = value
		_restart()

## Names, each with the [member PinnaTranscription.embedding] of that voice. To change them, assign a whole dictionary.
## This is not saved with the scene, because a voice print identifies a person.
var voices := {}:
	set(value):
		voices = value.duplicate()
		_restart()
## Whether the key of [member push_to_talk] is held. Turning this off ends the utterance.
var talking := false:
	set = _set_talking
## Lets the node listen inside the editor, as the Pinna dock's does.
var runs_in_editor := false

var _stream: Stream
var _tap: BusTap
var _is_due := false
# This is in real time, which Engine.time_scale does not slow. It is 0 outside the margin after a release.
var _margin_end_ms := 0
var _was_action_held := false


func _enter_tree() -> void:
	_restart()


func _exit_tree() -> void:
	if _stream != null:
		Hub.get_instance().abandon(_stream.handle)
	_stream = null


func _notification(what: int) -> void:
	if what == NOTIFICATION_INTERNAL_PROCESS:
		_update()
	elif what == NOTIFICATION_PAUSED and _stream != null:
		_stream.core.end_utterance(_stream.handle)
	elif what == NOTIFICATION_UNPAUSED and _tap != null:
		_tap.clear()


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := PackedStringArray()
	if not _find_problem().is_empty():
		warnings.append(_find_problem())
	if model != null and not model.file.begins_with("uid://") and not FileAccess.file_exists(model.file):
		warnings.append('The model\'s file "%s" does not exist.' % model.file)
	if not talk_action.is_empty() and not ProjectSettings.has_setting("input/" + talk_action):
		warnings.append('The Input Map has no action "%s".' % talk_action)
	if not talk_action.is_empty() and not push_to_talk:
		warnings.append("Talk Action has no effect unless Push To Talk is on.")
	return warnings


## Gives the node mono samples at [member sample_rate], if its source is [constant PUSHED].
func push_samples(samples: PackedFloat32Array) -> void:
	if _takes_pushed_audio():
		_stream.core.push_samples(_stream.handle, samples)


## Does the same with stereo frames.
func push_frames(frames: PackedVector2Array) -> void:
	if _takes_pushed_audio():
		_stream.core.push_frames(_stream.handle, frames)


## Ends the current utterance without waiting for a pause, as when a voice chat's packets stop.
func end_utterance() -> void:
	if _stream == null:
		return
	if _tap != null and (not push_to_talk or talking or _margin_end_ms > 0):
		_stream.core.push_frames(_stream.handle, _tap.take_all_but(0))
	_margin_end_ms = 0
	_stream.core.end_utterance(_stream.handle)


func _takes_pushed_audio() -> bool:
	if source != Source.PUSHED:
		push_error("Pinna: audio was pushed to %s, whose source is not PUSHED" % name)
		return false
	_open_if_due()
	return _stream != null and can_process() and (talking or not push_to_talk)


func _update() -> void:
	_open_if_due()
	if _stream == null:
		return
	if push_to_talk and InputMap.has_action(talk_action) and Input.is_action_pressed(talk_action) != _was_action_held:
		_was_action_held = not _was_action_held
		talking = _was_action_held
	if _tap == null:
		return
	if not _tap.attach():
		_restart()
		return
	if _tap.has_overflowed():
		Hub.report_warning(warned, "sound was lost, because a frame took too long")
	if talking or not push_to_talk or Time.get_ticks_msec() < _margin_end_ms:
		_stream.core.push_frames(_stream.handle, _tap.take_all_but(0))
	elif _margin_end_ms > 0:
		end_utterance()
	else:
		_tap.take_all_but(TALK_MARGIN_SECONDS)


func _set_talking(value: bool) -> void:
	var is_released := talking and not value and push_to_talk
	if value and _margin_end_ms > 0:
		end_utterance()
	talking = value
	if is_released and _tap != null:
		_margin_end_ms = Time.get_ticks_msec() + int(TALK_MARGIN_SECONDS * 1000)
	elif is_released:
		end_utterance()


func _set_model(value: PinnaModel) -> void:
	if model != null:
		model.unloading.disconnect(_restart)
		model.changed.disconnect(_restart)
	model = value
	if model != null:
		model.unloading.connect(_restart)
		model.changed.connect(_restart)
	_restart()


# The new stream opens only in the next frame, so that several properties can change at once.
func _restart() -> void:
	update_configuration_warnings()
	if _stream != null:
		end_utterance()
		_stream.core.finish_stream(_stream.handle)
	_close()
	_is_due = listening
	set_process_internal(listening and (runs_in_editor or not Engine.is_editor_hint()))


func _close() -> void:
	_stream = null
	if _tap != null:
		_tap.queue_free()
	_tap = null


func _open_if_due() -> void:
	if not _is_due or not is_inside_tree():
		return
	_is_due = false
	var problem := _find_problem()
	if not problem.is_empty() or model.get_handle() == 0:
		Hub.report_error(failed, problem if not problem.is_empty() else model.error)
		return
	if speaker_model != null and speaker_model.get_handle() == 0:
		Hub.report_error(failed, speaker_model.error)
		return
	var options := {
		sample_rate = sample_rate if source == Source.PUSHED and sample_rate != 0 else int(AudioServer.get_mix_rate()),
		pause_ms = 0 if push_to_talk else int(pause * 1000),
		tentative = true,
		budget = budget,
		chunk_ms = roundi(chunk * 1000),
	}
	var decoding := {language = language, translate = translate, prompt = prompt, boost = boost}
	if speaker_model != null:
		decoding.merge({speaker_model = speaker_model.get_handle(), speaker_count = speaker_count, voices = voices})
	_stream = Stream.new(self, model.get_handle(), options, decoding, commands)
	_stream.failed.connect(_on_stream_failed.bind(_stream.handle, commands))
	if source != Source.PUSHED:
		_tap = BusTap.new(_tapped_bus())
		add_child(_tap, false, INTERNAL_MODE_BACK)


func _on_stream_failed(message: String, handle: int, first_commands: PackedStringArray) -> void:
	if _stream != null and _stream.handle == handle:
		_close()
		# The commands that the stream failed on may have been corrected meanwhile.
		_is_due = commands != first_commands
		Hub.report_error(failed, message)


func _tapped_bus() -> StringName:
	return bus if source == Source.BUS else &""


func _find_problem() -> String:
	if model == null:
		return "There is no model. Download one in the Pinna dock, and drag it to Model."
	return "" if source == Source.PUSHED else BusTap.find_problem(_tapped_bus())
