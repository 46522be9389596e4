@tool
class_name PinnaModelLoader
extends ResourceFormatLoader
## Makes a [code].pinna[/code] file a [PinnaModel], so that it can be preloaded, and is exported with the game.

const EXTENSION := "pinna"


func _get_recognized_extensions() -> PackedStringArray:
	return [EXTENSION]


func _handles_type(type: StringName) -> bool:
	return type in [&"Resource", &"PinnaModel"]


func _get_resource_type(path: String) -> String:
	return "Resource" if path.get_extension().to_lower() == EXTENSION else ""


func _get_resource_script_class(path: String) -> String:
	return "PinnaModel" if path.get_extension().to_lower() == EXTENSION else ""


func _load(path: String, _original_path: String, _use_sub_threads: bool, _cache_mode: int) -> Variant:
	if not FileAccess.file_exists(path):
		return ERR_FILE_NOT_FOUND
	var model := PinnaModel.new()
	model.file = path
	return model
