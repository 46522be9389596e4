extends "harness.gd"


func test_a_text_is_aligned_or_refused() -> void:
	var text := "Purple volcanoes juggle.\nHe was not an ill-disposed young MAN!"
	var result: PinnaTranscription = await model.align(speech(SENTENCE), text, {language = "en"}).finished
	check_equal([result.error, result.segments[0].line, result.unspoken[0].line], ["", 2, 1])
	var letters: Array = result.words.back().letters
	check(letters[0].text == "M" and letters[0].from > 2, letters)
	result = await model.align(speech(SENTENCE), "Purple volcanoes juggle.", {language = "en"}).finished
	check("other audio" in result.error, result.error)
	result = await model.transcribe(speech(SENTENCE), {align_model = model}).finished
	check("CTC head" in result.error, result.error)


func test_an_imported_line_has_subtitles_and_mouth_shapes() -> void:
	var line: PinnaLine = load("res://sample/lines/hello.line")
	var meadow := line.words[6]
	check_equal(meadow.text, " meadow.")
	check(meadow.from > 1 and meadow.to < line.audio.get_length() - 0.5, meadow)
	check("meadow." in line.subtitle_at(meadow.from) and line.word_at(meadow.from) == meadow)
	check_equal(line.mouth_at(meadow.letters[0].from), PinnaLine.Mouth.CLOSED)
	check_equal(line.mouth_at(meadow.letters[4].from), PinnaLine.Mouth.ROUND)
	check_equal([line.mouth_at(-1), line.mouth_at(60), line.subtitle_at(60)], [0, 0, ""])
	check_equal(PinnaLine.mouth_for("É"), PinnaLine.Mouth.WIDE)
