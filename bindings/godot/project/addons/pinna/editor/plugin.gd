@tool
extends EditorPlugin
## Adds the Pinna dock to the editor, and the importer of lines of dialogue.

const Dock := preload("dock.gd")
const LineImporter := preload("line_importer.gd")

var _dock: Dock
var _importer: LineImporter
var _stale_lines := PackedStringArray()


func _enter_tree() -> void:
	_dock = Dock.new()
	_dock.model_added.connect(_on_model_added)
	add_control_to_dock(DOCK_SLOT_RIGHT_UL, _dock)
	_importer = LineImporter.new()
	add_import_plugin(_importer)
	EditorInterface.get_resource_filesystem().resources_reimported.connect(_on_reimported)


func _exit_tree() -> void:
	EditorInterface.get_resource_filesystem().resources_reimported.disconnect(_on_reimported)
	remove_import_plugin(_importer)
	_importer = null
	remove_control_from_docks(_dock)
	_dock.free()


# Godot does not know that a line depends on its recording and on the model, and cannot import while it scans.
func _process(_delta: float) -> void:
	var files := EditorInterface.get_resource_filesystem()
	if _stale_lines.is_empty() or files.is_scanning():
		return
	var paths := _stale_lines
	_stale_lines = PackedStringArray()
	files.reimport_files(paths)


func _on_model_added() -> void:
	var files := EditorInterface.get_resource_filesystem()
	for path in LineImporter.find_lines(files.get_filesystem()):
		var line := load(path) as PinnaLine
		if line == null or line.words.is_empty():
			_stale_lines.append(path)
	files.scan()


func _on_reimported(paths: PackedStringArray) -> void:
	_importer.release_model()
	_stale_lines.append_array(LineImporter.lines_of_recordings(paths))
