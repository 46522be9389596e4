@tool
extends RefCounted
## One live stream of the engine. It turns the stream's events into the signals of its [PinnaListener].

## Emitted if the stream fails, and so takes no more audio.
signal failed(message: String)

const Hub := preload("hub.gd")

var handle: int
var core: PinnaCore = Hub.get_instance().core

var _listener: Node
var _final_text := ""
var _is_in_utterance := false
# The engine numbers the lists of commands, and an event may refer to an earlier one.
var _command_lists: Dictionary[int, PackedStringArray] = {}
var _last_list := 0


# Each entry is one line of the templates, so that the line in an error is the entry's position.
static func _as_templates(commands: PackedStringArray) -> String:
	var lines := PackedStringArray()
	for command in commands:
		lines.append(command.replace("\n", " ").replace("\r", " ") if _is_template(command) else "")
	return "\n".join(lines)


static func _is_template(command: String) -> bool:
	var bare := command.strip_edges()
	return not bare.is_empty() and not bare.begins_with("#")


func _init(listener: Node, model: int, options: Dictionary, decoding: Dictionary, commands: PackedStringArray) -> void:
	_listener = listener
	_command_lists[0] = commands.duplicate()
	decoding.commands = _as_templates(commands)
	handle = core.open_stream(model, options, decoding)
	Hub.get_instance().watch(handle, _on_event, self)


func set_commands(commands: PackedStringArray) -> void:
	if core.set_commands(handle, _as_templates(commands)) != OK:
		Hub.report_error(_listener.failed, "the commands were not changed: they are too long, or listening has ended")
		return
	_last_list += 1
	_command_lists[_last_list] = commands.duplicate()


func _on_event(event: Dictionary) -> void:
	if not is_instance_valid(_listener) or not _listener.is_inside_tree():
		Hub.get_instance().abandon(handle)
		return
	match event.type:
		Hub.Event.SPEECH_STARTED:
			_is_in_utterance = true
			_listener.speech_started.emit()
		Hub.Event.SPEECH_ENDED:
			_listener.speech_ended.emit()
		Hub.Event.TENTATIVE:
			_listener.partial_text.emit((_final_text + event.text).strip_edges())
		Hub.Event.SEGMENT:
			_final_text += event.text
			if event.has("speaker"):
				_listener.speaker_text.emit(event.speaker, event.text.strip_edges())
			_listener.partial_text.emit(_final_text.strip_edges())
		Hub.Event.UTTERANCE_DONE:
			_end_utterance()
		Hub.Event.COMMAND:
			_report_command(event)
		Hub.Event.DROPPED:
			Hub.report_warning(
				_listener.warned, "%.1f s of audio came too fast for the model" % (event.to - event.from)
			)
		Hub.Event.WARNING when event.status == OK:
			Hub.report_warning(_listener.warned, event.text)
		Hub.Event.WARNING:
			Hub.report_error(_listener.failed, event.text)
		Hub.Event.CANCELLED when _is_in_utterance:
			Hub.report_warning(_listener.warned, "an utterance was lost, because its model was unloaded or changed")
		Hub.Event.FAILED:
			failed.emit(event.text)


func _end_utterance() -> void:
	_is_in_utterance = false
	var text := _final_text.strip_edges()
	_final_text = ""
	if not text.is_empty():
		_listener.final_text.emit(text)


func _report_command(event: Dictionary) -> void:
	var list := _command_lists[event.command_list]
	for number: int in _command_lists.keys():
		if number < event.command_list:
			_command_lists.erase(number)
	if event.command < 0:
		_listener.command_rejected.emit(event.heard)
		return
	var indices := range(list.size()).filter(func(index: int) -> bool: return _is_template(list[index]))
	var command := PinnaCommand.new()
	command.index = indices[event.command]
	command.template = list[command.index]
	command.text = event.text
	command.slots = event.slots
	command.heard = event.heard
	command.score = event.probability
	command.speaker = event.get("speaker", "")
	_listener.command_recognized.emit(command)
