@tool
extends EditorImportPlugin
## Imports a [code].line[/code] file as a [PinnaLine], by aligning its text with the recording of the same name.

const Dock := preload("dock.gd")
const Hub := preload("../internal/hub.gd")

const EXTENSION := "line"
const AUDIO_EXTENSIONS: Array[String] = ["ogg", "wav", "mp3"]
const POLL_MS := 5

# The model stays loaded while the editor imports one line after another.
var _model: PinnaModel


## Returns the paths of the project's lines.
static func find_lines(folder: EditorFileSystemDirectory) -> PackedStringArray:
	var paths := PackedStringArray()
	for index in folder.get_file_count():
		if folder.get_file(index).get_extension() == EXTENSION:
			paths.append(folder.get_file_path(index))
	for index in folder.get_subdir_count():
		paths.append_array(find_lines(folder.get_subdir(index)))
	return paths


## Returns the paths of the lines whose recordings are among these files, and which are not among them themselves.
static func lines_of_recordings(paths: PackedStringArray) -> PackedStringArray:
	var lines := PackedStringArray()
	for path in paths:
		var line := path.get_basename() + "." + EXTENSION
		if path.get_extension() in AUDIO_EXTENSIONS and line not in paths and FileAccess.file_exists(line):
			lines.append(line)
	return lines


static func _find_audio(source: String) -> AudioStream:
	for extension in AUDIO_EXTENSIONS:
		var path := source.get_basename() + "." + extension
		if FileAccess.file_exists(path):
			return ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_REPLACE) as AudioStream
	return null


static func _first_model() -> String:
	if DirAccess.dir_exists_absolute(Dock.FOLDER):
		for file in DirAccess.get_files_at(Dock.FOLDER):
			if file.get_extension() == PinnaModelLoader.EXTENSION:
				return Dock.FOLDER.path_join(file)
	return ""


# Godot's decoders drop a byte-order mark, and read the order of UTF-16's bytes from it.
static func _read_text(path: String) -> String:
	var bytes := FileAccess.get_file_as_bytes(path)
	var is_utf16 := bytes.size() >= 2 and bytes.decode_u16(0) in [0xfeff, 0xfffe]
	return (bytes.get_string_from_utf16() if is_utf16 else bytes.get_string_from_utf8()).replace("\r\n", "\n")


# An import has to end before it returns, so no frame comes in which the hub would deliver the events.
static func _wait_for(is_done: Callable) -> void:
	while not is_done.call():
		OS.delay_msec(POLL_MS)
		Hub.get_instance().deliver_events()


func _get_importer_name() -> String:
	return "pinna.line"


func _get_visible_name() -> String:
	return "Pinna line"


func _get_recognized_extensions() -> PackedStringArray:
	return [EXTENSION]


func _get_save_extension() -> String:
	return "res"


func _get_resource_type() -> String:
	return "Resource"


func _get_priority() -> float:
	return 1


# The recordings are imported first.
func _get_import_order() -> int:
	return IMPORT_ORDER_SCENE - 1


func _can_import_threaded() -> bool:
	return false


func _get_preset_count() -> int:
	return 0


func _get_option_visibility(_path: String, _option: StringName, _options: Dictionary) -> bool:
	return true


func _get_import_options(_path: String, _preset: int) -> Array[Dictionary]:
	var cues := PinnaCues.new()
	return [
		{name = "model", default_value = "", property_hint = PROPERTY_HINT_FILE, hint_string = "*.pinna"},
		{name = "language", default_value = ""},
		{name = "max_lines", default_value = cues.max_lines, property_hint = PROPERTY_HINT_RANGE, hint_string = "1,3"},
		{
			name = "line_length",
			default_value = cues.line_length,
			property_hint = PROPERTY_HINT_RANGE,
			hint_string = "1,100"
		},
	]


func _import(source: String, save_path: String, options: Dictionary, _variants: Array, _made: Array) -> Error:
	var line := PinnaLine.new()
	line.text = _read_text(source).strip_edges()
	line.audio = _find_audio(source)
	var model_file: String = options.model if not options.model.is_empty() else _first_model()
	var problem := ""
	if line.audio == null:
		problem = "there is no recording of the same name (.%s)" % ", .".join(AUDIO_EXTENSIONS)
	elif model_file.is_empty():
		print("Pinna: %s will be aligned once the Pinna dock has downloaded a model" % source)
	else:
		problem = _align(line, source, model_file, options)
	if not problem.is_empty():
		push_error("Pinna: %s: %s" % [source, problem])
		return ERR_INVALID_DATA
	return ResourceSaver.save(line, save_path + "." + _get_save_extension())


## Frees the model, once the editor has no more lines to import.
func release_model() -> void:
	_model = null


# Gives the line its words and cues, and returns the cause of a failure or an empty string.
func _align(line: PinnaLine, source: String, model_file: String, options: Dictionary) -> String:
	if _model == null or _model.file != model_file:
		_model = PinnaModel.new()
		_model.warned.connect(print_verbose)
		_model.file = model_file
	var result := _model.align(line.audio, line.text, {language = options.language})
	_wait_for(func() -> bool: return result.is_finished)
	if not result.error.is_empty():
		return result.error
	for part in result.unspoken:
		push_warning('Pinna: %s: "%s" is not in the recording' % [source, part.text.strip_edges()])
	for part in result.untranscribed:
		push_warning("Pinna: %s: the text lacks the speech from %.1f s to %.1f s" % [source, part.from, part.to])
	line.words = result.words.filter(func(word: Dictionary) -> bool: return not word.unspoken)
	var done := []
	_add_cues(line, options, done)
	_wait_for(func() -> bool: return not done.is_empty())
	return ""


func _add_cues(line: PinnaLine, options: Dictionary, done: Array) -> void:
	var limits := PinnaCues.new()
	limits.max_lines = options.max_lines
	limits.line_length = options.line_length
	for cue in await limits.build(line.words):
		line.cues.append({text = cue.text, from = cue.from, to = cue.to})
	done.append(true)
