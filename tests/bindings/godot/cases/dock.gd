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


func download_and_stream() -> void:
	var file := "res://models/nemotron-3.5-asr-streaming-0.6b.pinna"
	var status := await download(6)
	check(status.begins_with("Saved as " + file), status)
	model = load(file)
	model.backend = PinnaModel.Backend.CPU
	var listener := add_listener({chunk = 0.16, language = "auto"})
	var final := collect(listener.final_text)
	await model.wait_until_loaded()
	listener.push_samples(samples_of("cards/004.wav"))
	listener.push_samples(samples_of("cards/004.wav"))
	await until_count(final, 1)
	check(final[0].begins_with("Five five"), final)
	listener.free()
	DirAccess.remove_absolute(file)


func refuse_damage() -> void:
	var status := await download(2)
	check("damaged" in status and not FileAccess.file_exists("res://models/small.pinna"), status)
