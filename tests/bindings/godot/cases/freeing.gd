extends "harness.gd"


func start_work(samples: PackedFloat32Array, own_model: PinnaModel) -> Node:
	var scene := Node.new()
	root.add_child(scene)
	var pushed := add_listener({model = own_model})
	var tapping := add_listener({model = own_model, source = PinnaListener.Source.BUS, commands = [CARD]})
	for listener: PinnaListener in [pushed, tapping]:
		listener.reparent(scene)
	pushed.push_samples(samples)
	return scene


func test_100_rounds_of_freeing_in_mid_job() -> void:
	var samples := samples_of(SENTENCE)
	var random := RandomNumberGenerator.new()
	random.seed = 1
	await model.wait_until_loaded()
	var objects_before := Performance.get_monitor(Performance.OBJECT_COUNT)
	for round_number in 100:
		var own_model: PinnaModel = model.duplicate() if round_number % 4 == 0 else model
		current_scene = start_work(samples, own_model)
		var transcription := own_model.transcribe_file(path_of(SENTENCE))
		await create_timer(random.randf_range(0, 0.25)).timeout
		if round_number % 2 == 0:
			unload_current_scene()
		else:
			current_scene.queue_free()
		if round_number % 8 == 0:
			own_model.unload()
		transcription.cancel()
	var result: PinnaTranscription = await model.transcribe(speech(SENTENCE)).finished
	check("young man" in result.text, result.text)
	await until(func() -> bool: return Performance.get_monitor(Performance.OBJECT_COUNT) < objects_before + 10)


func test_quitting_in_mid_job() -> void:
	await model.wait_until_loaded()
	start_work(samples_of(SENTENCE), model)
	model.transcribe(speech(SENTENCE))
	await create_timer(0.1).timeout
	model.duplicate().transcribe_file(path_of(SENTENCE))
	start_work(samples_of(SENTENCE), model.duplicate())
