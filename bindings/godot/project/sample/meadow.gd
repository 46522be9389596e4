extends Node2D
## The sample game: a fox that follows spoken commands. The commands themselves are in the Commands node's inspector.
##
## With [code]-- --recordings[/code] on the command line, the game plays its recordings and does not use the microphone.

const Fox := preload("fox.gd")
const Hud := preload("hud.gd")
const Scenery := preload("scenery.gd")

const MODEL := "res://models/base.pinna"
const RECORDINGS: Array[AudioStream] = [
	preload("recordings/walk.ogg"),
	preload("recordings/scarf.ogg"),
	preload("recordings/campfire.ogg"),
	preload("recordings/jump.ogg"),
]
const HELLO_LINE := "res://sample/lines/hello.line"
const CAMPFIRE_LINE := "res://sample/lines/campfire.line"
# The recordings have a bus of their own, so that the listeners do not hear the fox.
const RECORDINGS_BUS := &"Recordings"
const RECORDING_GAP_SECONDS := 2.0
const DIRECTIONS := {north = Vector2.UP, south = Vector2.DOWN, east = Vector2.RIGHT, west = Vector2.LEFT}

var _model: PinnaModel
var _uses_recordings := "--recordings" in OS.get_cmdline_user_args()
var _next_recording := 0
var _gap := Timer.new()

@onready var _fox: Fox = $Fox
@onready var _hud: Hud = $Hud
@onready var _commands: PinnaListener = $Commands
@onready var _captions: PinnaListener = $Captions
@onready var _recording: AudioStreamPlayer = $Recording


func _ready() -> void:
	_fox.speak(load(HELLO_LINE))
	if not ResourceLoader.exists(MODEL):
		_hud.show_status('Download the model "base" in the editor\'s Pinna dock, and run the game again.')
		_commands.listening = false
		_captions.listening = false
		return
	_model = load(MODEL)
	_model.load_progressed.connect(_hud.show_progress)
	_model.load_finished.connect(_on_loaded)
	_model.warned.connect(print)
	AudioServer.add_bus()
	AudioServer.set_bus_name(AudioServer.bus_count - 1, RECORDINGS_BUS)
	_recording.bus = RECORDINGS_BUS
	for listener: PinnaListener in [_commands, _captions]:
		listener.model = _model
		listener.bus = RECORDINGS_BUS
		listener.failed.connect(_hud.show_status)
	_commands.command_recognized.connect(_obey)
	_commands.command_rejected.connect(func(_heard: String) -> void: _fox.say("?"))
	_commands.speech_started.connect(_fox.set_listening.bind(true))
	_commands.speech_ended.connect(_fox.set_listening.bind(false))
	_captions.partial_text.connect(_hud.show_caption)
	_captions.final_text.connect(_hud.show_caption)

	_gap.one_shot = true
	_gap.timeout.connect(_play_next_recording)
	add_child(_gap)
	_recording.finished.connect(_gap.start.bind(RECORDING_GAP_SECONDS))
	_hud.backend_chosen.connect(func(backend: PinnaModel.Backend) -> void: _model.backend = backend)
	_hud.recordings_toggled.connect(_use_recordings)
	_hud.recordings_button.set_pressed_no_signal(_uses_recordings)
	_use_recordings(_uses_recordings)
	_hud.list_backends(await PinnaModel.list_devices())


func _obey(command: PinnaCommand) -> void:
	print("Command: %s %s" % [command.text, JSON.stringify(command.slots)])
	_fox.say(command.text)
	match command.index:
		0:
			_fox.walk_to(_fox.position + DIRECTIONS[command.slots.direction] * command.slots.steps * Scenery.TILE)
		1:
			_fox.walk_to(Scenery.PLACES[command.slots.place] + Scenery.BESIDE)
			if command.slots.place == "campfire":
				_fox.speak(load(CAMPFIRE_LINE))
		2:
			_fox.jump(command.slots.get("times", 1))
		3:
			_fox.scarf = Fox.SCARVES[command.slots.color]


func _on_loaded(success: bool) -> void:
	_hud.show_status("Running on " + _model.device_name if success else _model.error)
	_play_next_recording()


func _use_recordings(is_on: bool) -> void:
	_uses_recordings = is_on
	for listener: PinnaListener in [_commands, _captions]:
		listener.source = PinnaListener.Source.BUS if is_on else PinnaListener.Source.MICROPHONE
	_recording.stop()
	_gap.start(RECORDING_GAP_SECONDS / 4)


func _play_next_recording() -> void:
	if not _uses_recordings or not _model.is_loaded() or _recording.playing:
		return
	if _fox.is_speaking():
		_gap.start(RECORDING_GAP_SECONDS / 4)
		return
	_recording.stream = RECORDINGS[_next_recording]
	_next_recording = (_next_recording + 1) % RECORDINGS.size()
	_recording.play()
