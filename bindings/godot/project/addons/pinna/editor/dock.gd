@tool
extends VBoxContainer
## The editor's dock, which downloads a model into the project and tries it on the microphone.

signal model_added

const BusTap := preload("../internal/bus_tap.gd")
const Downloader := preload("downloader.gd")
const FOLDER := "res://models"
const MODELS: Dictionary[String, String] = {
	"base": "82 MB, for commands and captions",
	"tiny": "45 MB, for the slowest machines",
	"small": "270 MB, better for text and other languages",
	"large-v3-turbo": "870 MB, the best, for a GPU",
	"parakeet-tdt-0.6b-v3": "680 MB, accurate and quick, in 25 European languages",
	"nemotron-speech-streaming-en-0.6b": "680 MB, for live captions in English, at a constant cost",
	"nemotron-3.5-asr-streaming-0.6b": "700 MB, for live captions in 40 locales, at a constant cost",
}

var choice := OptionButton.new()
var download_button := Button.new()
var listen_button := Button.new()
var status := Label.new()

var _about := Label.new()
var _progress := ProgressBar.new()
var _enable_input := Button.new()
var _downloader := Downloader.new()
var _listener := PinnaListener.new()


func _init() -> void:
	name = "Pinna"
	for model in MODELS:
		choice.add_item(model)
	choice.item_selected.connect(_refresh.unbind(1))
	download_button.toggle_mode = true
	download_button.toggled.connect(_on_download_toggled)
	listen_button.toggle_mode = true
	listen_button.toggled.connect(_on_listen_toggled)
	_enable_input.text = "Turn on audio input"
	_enable_input.pressed.connect(_turn_input_on)
	_about.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	status.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_downloader.progressed.connect(_on_progress)
	_downloader.finished.connect(_on_downloaded)
	_listener.runs_in_editor = true
	_listener.listening = false
	_listener.language = "auto"
	_listener.partial_text.connect(status.set_text)
	_listener.final_text.connect(status.set_text)
	_listener.failed.connect(_on_listening_failed)
	visibility_changed.connect(_refresh)
	for child: Node in [choice, _about, download_button, _progress, listen_button, _enable_input, status]:
		add_child(child)
	add_child(_downloader)
	add_child(_listener)
	_refresh()


func _model_name() -> String:
	return choice.get_item_text(choice.selected)


func _repository() -> String:
	var is_from_nvidia := _model_name().begins_with("parakeet") or _model_name().begins_with("nemotron")
	return ("nvidia/" if is_from_nvidia else "openai/whisper-") + _model_name()


func _model_path() -> String:
	return FOLDER.path_join(_model_name() + ".pinna")


func _refresh() -> void:
	var has_model := FileAccess.file_exists(_model_path())
	var has_input := BusTap.find_problem(&"").is_empty()
	_about.text = "About " + MODELS[_model_name()]
	choice.disabled = download_button.button_pressed or listen_button.button_pressed
	download_button.text = "Cancel" if download_button.button_pressed else "Download again" if has_model else "Download"
	download_button.disabled = listen_button.button_pressed
	_progress.visible = download_button.button_pressed
	listen_button.text = "Stop listening" if listen_button.button_pressed else "Try the microphone"
	listen_button.disabled = not has_model or not has_input or download_button.button_pressed
	_enable_input.visible = not has_input


func _on_download_toggled(is_on: bool) -> void:
	_refresh()
	if is_on:
		_downloader.download(_repository(), _model_path())
	else:
		_downloader.cancel()


func _on_progress(step: String, fraction: float) -> void:
	status.text = step
	_progress.ratio = fraction


func _on_downloaded(error: String) -> void:
	download_button.set_pressed_no_signal(false)
	status.text = error if not error.is_empty() else "Saved as %s. Drag it to a PinnaListener's Model." % _model_path()
	_refresh()
	if error.is_empty():
		model_added.emit()


func _on_listen_toggled(is_on: bool) -> void:
	_listener.listening = is_on
	_listener.model = PinnaModel.new() if is_on else null
	if is_on:
		_listener.model.file = _model_path()
	status.text = "Say something." if is_on else ""
	_refresh()


func _on_listening_failed(message: String) -> void:
	listen_button.button_pressed = false
	status.text = message


func _turn_input_on() -> void:
	ProjectSettings.set_setting(BusTap.INPUT_SETTING, true)
	ProjectSettings.save()
	status.text = "Audio input is on. Some systems need the project to be reloaded."
	_refresh()
