extends "harness.gd"


func test_a_file_gives_text_words_and_progress() -> void:
	var loads := collect(model.load_progressed)
	var transcription := model.transcribe_file(path_of(SENTENCE))
	var progress := collect(transcription.progressed)
	await transcription.finished
	check(transcription.text.begins_with("He was not"), transcription.text)
	check_equal([transcription.error, transcription.language], ["", "en"])
	check_equal(transcription.words.back().text.to_lower().rstrip("."), " man")
	check(absf(transcription.words.back().to - 2.8) < 0.4, transcription.words.back())
	check(not loads.is_empty() and not progress.is_empty() and not model.device_name.is_empty())
	var limits := PinnaCues.new()
	limits.line_length = 20
	var cues := await limits.build([{text = " One, two and three, four and five.", from = 1.0, to = 1.5}])
	check_equal([cues[0].text, cues[0].to], [" One, two and three,\nfour and five.", 2.7])


func test_a_looping_stream_of_the_project_is_heard_once() -> void:
	var stream: AudioStreamOggVorbis = load("res://sample/recordings/scarf.ogg")
	stream.loop = true
	var result: PinnaTranscription = await model.transcribe(stream, {language = "en", boost = ["scarf"]}).finished
	check_equal(result.text.count("Put on the blue"), 1)
	result = await model.transcribe_file("res://sample/recordings/campfire.ogg").finished
	check("campfire" in result.text, result.text)
	var wav := speech(SENTENCE)
	wav.loop_mode = AudioStreamWAV.LOOP_FORWARD
	wav.loop_end = 8000
	result = await model.transcribe(wav).finished
	check("young man" in result.text, result.text)


func read_24_bits() -> void:
	var result: PinnaTranscription = await model.transcribe_file(OS.get_environment("WAV")).finished
	check("young man" in result.text, result.error)


func test_a_transcription_can_be_cancelled() -> void:
	for transcription: PinnaTranscription in [model.transcribe(speech(SENTENCE)), null]:
		if transcription == null:
			transcription = model.transcribe_file(path_of(SENTENCE))
		transcription.cancel()
		await transcription.finished
		check(transcription.is_cancelled and transcription.text.is_empty())


func test_errors_name_their_cause() -> void:
	var missing := PinnaModel.new()
	missing.file = "res://none.pinna"
	var no_model := PinnaModel.new()
	no_model.file = "res://project.godot"
	var cases := {
		"no file": model.transcribe_file("res://none.wav"),
		"is not WAV": model.transcribe_file("res://project.godot"),
		"never ends": model.transcribe(AudioStreamGenerator.new()),
		"is null": model.transcribe(null),
		"no option": model.transcribe(speech(SENTENCE), {langauge = "en"}),
		"klingon": model.transcribe(speech(SENTENCE), {language = "klingon"}),
		"none.pinna": missing.transcribe(speech(SENTENCE)),
		"model": no_model.transcribe(speech(SENTENCE)),
	}
	for cause: String in cases:
		await until(func() -> bool: return cases[cause].is_finished)
		check(cause in cases[cause].error, cases[cause].error)
	check(not await missing.wait_until_loaded() and not await no_model.wait_until_loaded())


func test_the_back_end_is_chosen_at_run_time() -> void:
	var devices := await PinnaModel.list_devices()
	var listener := add_listener({commands = [CARD]})
	var commands := collect(listener.command_recognized)
	var failures := collect(listener.failed)
	check(await model.wait_until_loaded())
	check(devices.any(func(device: Dictionary) -> bool: return device.name == model.device_name), devices)
	model.device = 99
	await until_count(failures, 1)
	check("99" in model.error, model.error)
	model.device = -1
	listener.push_samples(samples_of(TEN_OF_CLUBS))
	await until_count(commands, 1)
