@tool
extends Node
## Captures the sound of an audio bus, or of the microphone, while it is in the scene tree.

const BUFFER_SECONDS := 2.5
const INPUT_SETTING := "audio/driver/enable_input"

var capture := AudioEffectCapture.new()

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
	capture.buffer_length = BUFFER_SECONDS
	if _is_microphone:
		var player := AudioStreamPlayer.new()
		player.stream = AudioStreamMicrophone.new()
		player.bus = _bus
		player.tree_entered.connect(player.play)
		add_child(player)


func _enter_tree() -> void:
	# A bus's effects come before its volume, so a muted bus is captured but not heard.
	if _is_microphone:
		AudioServer.add_bus()
		AudioServer.set_bus_name(AudioServer.bus_count - 1, _bus)
		AudioServer.set_bus_mute(AudioServer.bus_count - 1, true)
	AudioServer.add_bus_effect(AudioServer.get_bus_index(_bus), capture)


func _exit_tree() -> void:
	var index := AudioServer.get_bus_index(_bus)
	if index < 0:
		return
	if _is_microphone:
		AudioServer.remove_bus(index)
		return
	for effect in range(AudioServer.get_bus_effect_count(index) - 1, -1, -1):
		if AudioServer.get_bus_effect(index, effect) == capture:
			AudioServer.remove_bus_effect(index, effect)


## Takes the captured frames, but for the last [param seconds] of them.
func take_all_but(seconds: float) -> PackedVector2Array:
	var count := capture.get_frames_available() - int(seconds * AudioServer.get_mix_rate())
	return capture.get_buffer(count) if count > 0 else PackedVector2Array()


## Returns whether sound was lost since the last call, because nothing took it in time.
func has_overflowed() -> bool:
	var before := _discarded
	_discarded = capture.get_discarded_frames()
	return _discarded > before
