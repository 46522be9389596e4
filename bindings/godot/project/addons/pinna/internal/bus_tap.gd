@tool
extends Node
## Captures the sound of an audio bus, or of the microphone, while it is in the scene tree.

const BUFFER_SECONDS := 2.5
## Godot mixes this many frames at a time. With surround sound, it captures them for each pair of speakers in turn.
const MIX_FRAMES := 512
const INPUT_SETTING := "audio/driver/enable_input"

var _capture := AudioEffectCapture.new()
var _pairs := AudioServer.get_bus_channels(0)
var _bus: StringName
var _is_microphone: bool
var _discarded := 0


## Returns why a bus cannot be captured, or an empty string. An empty [param bus] means the microphone.
static func find_problem(bus: StringName) -> String:
	if bus.is_empty() and not ProjectSettings.get_setting(INPUT_SETTING):
		return "Audio input is off. Turn on Audio > Driver > Enable Input in the advanced project settings."
	if not bus.is_empty() and AudioServer.get_bus_index(bus) < 0:
		return 'There is no audio bus named "%s".' % bus
	return ""


func _init(bus: StringName) -> void:
	_is_microphone = bus.is_empty()
	_bus = StringName("Pinna %d" % get_instance_id()) if _is_microphone else bus
	_capture.buffer_length = BUFFER_SECONDS * _pairs
	if _is_microphone:
		var player := AudioStreamPlayer.new()
		player.stream = AudioStreamMicrophone.new()
		player.bus = _bus
		player.tree_entered.connect(player.play)
		add_child(player)


func _enter_tree() -> void:
	attach()


func _exit_tree() -> void:
	var index := AudioServer.get_bus_index(_bus)
	if index >= 0 and _is_microphone:
		AudioServer.remove_bus(index)
	elif index >= 0 and _effect_index(index) >= 0:
		AudioServer.remove_bus_effect(index, _effect_index(index))


## Puts the capture on its bus again if a new bus layout has taken it off. Returns false if the bus is gone, or if
## the number of speakers has changed.
func attach() -> bool:
	if AudioServer.get_bus_channels(0) != _pairs:
		return false
	var index := AudioServer.get_bus_index(_bus)
	if index < 0 and _is_microphone:
		index = AudioServer.bus_count
		AudioServer.add_bus()
		AudioServer.set_bus_name(index, _bus)
		# A bus's effects come before its volume, so a muted bus is captured but not heard.
		AudioServer.set_bus_mute(index, true)
	if index >= 0 and _effect_index(index) < 0:
		AudioServer.add_bus_effect(index, _capture)
	return index >= 0


## Takes the captured frames, but for the last [param seconds] of them. With surround sound, they are the front pair's.
func take_all_but(seconds: float) -> PackedVector2Array:
	var count := _capture.get_frames_available() - int(seconds * AudioServer.get_mix_rate()) * _pairs
	if _pairs == 1:
		return _capture.get_buffer(count) if count > 0 else PackedVector2Array()
	var front := PackedVector2Array()
	for _mix in floori(float(count) / (MIX_FRAMES * _pairs)):
		front.append_array(_capture.get_buffer(MIX_FRAMES * _pairs).slice(0, MIX_FRAMES))
	return front


## Drops what has been captured. The lock keeps that from happening between two pairs of speakers.
func clear() -> void:
	AudioServer.lock()
	_capture.clear_buffer()
	AudioServer.unlock()
	_discarded = _capture.get_discarded_frames()


## Returns whether sound was lost since the last call, because nothing took it in time.
func has_overflowed() -> bool:
	var before := _discarded
	_discarded = _capture.get_discarded_frames()
	# What is left may then start with the wrong pair of speakers.
	if _discarded > before and _pairs > 1:
		clear()
	return _discarded > before


func _effect_index(bus_index: int) -> int:
	for index in AudioServer.get_bus_effect_count(bus_index):
		if AudioServer.get_bus_effect(bus_index, index) == _capture:
			return index
	return -1
