@tool
extends EditorPlugin
## Adds the Pinna dock to the editor.

const Dock := preload("dock.gd")

var _dock: Dock


func _enter_tree() -> void:
	_dock = Dock.new()
	_dock.model_added.connect(EditorInterface.get_resource_filesystem().scan)
	add_control_to_dock(DOCK_SLOT_RIGHT_UL, _dock)


func _exit_tree() -> void:
	remove_control_from_docks(_dock)
	_dock.free()
