extends SceneTree
## Runs the function that the command line names, and prints PASSED, or FAILED for each check that does not hold.

const PATIENCE_MS := 120_000
const TEN_OF_CLUBS := "cards/001.wav"
const SEVEN_OF_CLUBS := "cards/003.wav"
const THREE_CARDS := "cards/005.wav"
const SENTENCE := "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"
const CARD := "{rank: 2..10} of {suit: clubs|hearts|spades}"

var model: PinnaModel


func _initialize() -> void:
	await process_frame
	model = load("res://models/base.pinna")
	model.backend = PinnaModel.Backend.CPU
	await call(OS.get_cmdline_user_args()[0])
	print("PASSED")
	quit()


func check(holds: bool, what: Variant = "") -> void:
	if not holds:
		print("FAILED: %s %s" % [what, get_stack().slice(1, 2)])


func check_equal(got: Variant, expected: Variant) -> void:
	check(got == expected, "%s is not %s" % [got, expected])


func until(condition: Callable) -> void:
	var deadline := Time.get_ticks_msec() + PATIENCE_MS
	while not condition.call() and Time.get_ticks_msec() < deadline:
		await process_frame
	check(condition.call(), "the wait timed out")


func path_of(name: String) -> String:
	return OS.get_environment("PINNA_TEST_SPEECH").path_join(name)


func speech(name: String) -> AudioStreamWAV:
	return AudioStreamWAV.load_from_file(path_of(name))


## Returns a recording's samples at 16 kHz, followed by a second of silence.
func samples_of(name: String) -> PackedFloat32Array:
	var bytes := speech(name).data
	var samples := PackedFloat32Array()
	for offset in range(0, bytes.size(), 2):
		samples.append(bytes.decode_s16(offset) / 32768.0)
	samples.resize(samples.size() + 16000)
	return samples


func play(stream: AudioStream, bus: StringName) -> void:
	var player := AudioStreamPlayer.new()
	player.stream = stream
	player.bus = bus
	root.add_child(player)
	player.play()
	await player.finished
	player.queue_free()


func add_listener(properties: Dictionary) -> PinnaListener:
	var listener := PinnaListener.new()
	listener.model = model
	listener.source = PinnaListener.Source.PUSHED
	listener.sample_rate = 16000
	for key: String in properties:
		listener.set(key, properties[key])
	root.add_child(listener)
	return listener


## Returns an array that gains the argument of each emission of a signal.
func collect(emitted: Signal) -> Array:
	var values := []
	emitted.connect(func(value: Variant = null) -> void: values.append(value))
	return values


func until_count(values: Array, count: int) -> void:
	await until(func() -> bool: return values.size() >= count)
