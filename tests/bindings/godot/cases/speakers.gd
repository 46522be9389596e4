extends "harness.gd"


func test_an_enrolled_voice_gets_its_name() -> void:
	var encoder: PinnaModel = load("res://models/campplus.pinna")
	encoder.backend = PinnaModel.Backend.CPU
	var enrolled: PinnaTranscription = await encoder.embed(speech(SEVEN_OF_CLUBS)).finished
	check_equal(enrolled.embedding.size(), 192)
	var voices := {Ada = enrolled.embedding}
	var result: PinnaTranscription = await encoder.diarize(speech(SEVEN_OF_CLUBS)).finished
	check_equal(result.turns[0].speaker, "0")

	var options := {language = "en", speaker_model = encoder, voices = voices}
	result = await model.transcribe(speech(SEVEN_OF_CLUBS), options).finished
	var cues := await PinnaCues.new().build(result.words)
	check_equal([result.segments[0].speaker, result.words[0].speaker, cues[0].speaker], ["Ada", "Ada", "Ada"])

	var listener := add_listener({speaker_model = encoder, voices = voices})
	var speakers := []
	listener.speaker_text.connect(func(speaker: String, _text: String) -> void: speakers.append(speaker))
	listener.push_samples(samples_of(SEVEN_OF_CLUBS))
	await until_count(speakers, 1)
	check_equal(speakers, ["Ada"])
	listener.free()


func test_channels_that_are_alike_are_transcribed_once() -> void:
	var options := {language = "en", separate_channels = true}
	var result: PinnaTranscription = await model.transcribe(speech(SEVEN_OF_CLUBS), options).finished
	check_equal([result.segments.size(), result.segments[0].speaker], [1, "0"])
	result = await model.transcribe(speech(SEVEN_OF_CLUBS), {channel = 2}).finished
	check("no channel 2" in result.error, result.error)
