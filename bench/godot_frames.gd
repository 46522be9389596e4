extends SceneTree
## Times the add-on's work on the main thread, frame by frame, while two listeners hear the sample game's recordings:
## one for commands and one for captions. docs/performance.md has the command.

const Hub := preload("res://addons/pinna/internal/hub.gd")
const RECORDINGS := ["walk", "scarf", "campfire", "jump"]
const FRAMES := 3600
const FRAMES_PER_RECORDING := 180
const FRAME_RATE := 60


func _initialize() -> void:
	await process_frame
	Engine.max_fps = FRAME_RATE
	var model: PinnaModel = load("res://models/base.pinna")
	await model.wait_until_loaded()
	var results := []
	var listeners: Array[PinnaListener] = [_add_listener(model, results), _add_listener(model, results)]
	listeners[0].commands = ["walk {steps: 1..20} steps east", "put on the blue scarf", "jump {times: 2..9} times"]
	var times := await _time_frames(listeners)
	times.sort()
	print("%d results in %d frames on %s" % [results.size(), FRAMES, model.device_name])
	for percentile: int in [50, 99, 100]:
		print("percentile %d: %.3f ms" % [percentile, times[(FRAMES - 1) * percentile / 100] / 1000.0])
	quit()


func _add_listener(model: PinnaModel, results: Array) -> PinnaListener:
	var listener := PinnaListener.new()
	listener.model = model
	listener.source = PinnaListener.Source.BUS
	listener.final_text.connect(results.append)
	listener.command_recognized.connect(results.append)
	root.add_child(listener)
	return listener


# The add-on works in these two calls only, so the benchmark makes them in Godot's place.
func _time_frames(listeners: Array[PinnaListener]) -> PackedInt64Array:
	var hub := Hub.get_instance()
	process_frame.disconnect(hub.deliver_events)
	for listener in listeners:
		listener.set_process_internal(false)
	var player := AudioStreamPlayer.new()
	root.add_child(player)
	var times := PackedInt64Array()
	for frame in FRAMES:
		if frame % FRAMES_PER_RECORDING == 0:
			var recording: String = RECORDINGS[frame / FRAMES_PER_RECORDING % RECORDINGS.size()]
			player.stream = load("res://sample/recordings/%s.ogg" % recording)
			player.play()
		await process_frame
		var start := Time.get_ticks_usec()
		hub.deliver_events()
		for listener in listeners:
			listener._update()
		times.append(Time.get_ticks_usec() - start)
	return times
