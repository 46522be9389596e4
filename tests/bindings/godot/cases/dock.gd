extends "harness.gd"

const Dock := preload("res://addons/pinna/editor/dock.gd")


func download(item: int) -> String:
	var dock := Dock.new()
	root.add_child(dock)
	dock.choice.select(item)
	dock.download_button.button_pressed = true
	await until(func() -> bool: return not dock.download_button.button_pressed)
	check_equal(DirAccess.get_files_at("user://pinna/download").size(), 0)
	return dock.status.text


func download_and_use() -> void:
	var status := await download(1)
	check(status.begins_with("Saved as res://models/tiny.pinna"), status)
	var downloaded: PinnaModel = load("res://models/tiny.pinna")
	downloaded.backend = PinnaModel.Backend.CPU
	var result: PinnaTranscription = await downloaded.transcribe(speech(SENTENCE)).finished
	check("young man" in result.text, result.text)
	DirAccess.remove_absolute("res://models/tiny.pinna")


func refuse_damage() -> void:
	var status := await download(2)
	check("damaged" in status and not FileAccess.file_exists("res://models/small.pinna"), status)
