extends "harness.gd"


func add_voice_bus() -> StringName:
	AudioServer.add_bus()
	AudioServer.set_bus_name(1, "Voice")
	return &"Voice"


func test_a_bus_gives_partial_and_final_text() -> void:
	var listener := add_listener({source = PinnaListener.Source.BUS, bus = add_voice_bus()})
	var starts := collect(listener.speech_started)
	var ends := collect(listener.speech_ended)
	var partial := collect(listener.partial_text)
	var final := collect(listener.final_text)
	await model.wait_until_loaded()
	await play(speech(SENTENCE), listener.bus)
	await until_count(final, 1)
	check(final[0].begins_with("He was not") and "young man" in final[0], final)
	check(starts.size() == 1 and ends.size() == 1 and not partial.is_empty())
	listener.free()
	check_equal(AudioServer.get_bus_effect_count(1), 0)


func test_push_to_talk_hears_only_while_the_action_is_held() -> void:
	InputMap.add_action("talk")
	var listener := add_listener({source = PinnaListener.Source.BUS, bus = add_voice_bus(), push_to_talk = true})
	listener.talk_action = "talk"
	listener.commands = [CARD]
	var commands := collect(listener.command_recognized)
	var rejected := collect(listener.command_rejected)
	await play(speech(TEN_OF_CLUBS), listener.bus)
	await create_timer(0.5).timeout
	Input.action_press("talk")
	await play(speech(SEVEN_OF_CLUBS), listener.bus)
	await create_timer(1).timeout
	check(commands.is_empty(), "a pause ended the utterance")
	Input.action_release("talk")
	Engine.time_scale = 0
	await until_count(commands, 1)
	check_equal([commands[0].slots, rejected], [{"rank": 7, "suit": "clubs"}, []])


func test_a_new_bus_layout_is_survived() -> void:
	add_voice_bus()
	var layout := AudioServer.generate_bus_layout()
	var final := collect(add_listener({source = PinnaListener.Source.BUS, bus = &"Voice"}).final_text)
	var microphone := add_listener({source = PinnaListener.Source.MICROPHONE})
	await until(func() -> bool: return AudioServer.bus_count == 3)
	AudioServer.set_bus_layout(layout)
	await play(speech(SENTENCE), &"Voice")
	await until_count(final, 1)
	check("young man" in final[0] and AudioServer.is_bus_mute(2), final)
	microphone.free()
	await create_timer(0.2).timeout


func hear_surround_sound() -> void:
	var final := collect(add_listener({source = PinnaListener.Source.BUS}).final_text)
	await model.wait_until_loaded()
	check_equal(AudioServer.get_bus_channels(0), 4)
	await play(speech(SENTENCE), &"Master")
	await until_count(final, 1)
	check("young man" in final[0], final)


func test_wrong_commands_can_be_corrected_at_once() -> void:
	var listener := add_listener({commands = ["walk {"]})
	var commands := collect(listener.command_recognized)
	var failures := collect(listener.failed)
	listener.push_samples([])
	listener.commands = [CARD]
	await until_count(failures, 1)
	listener.push_samples(samples_of(TEN_OF_CLUBS))
	await until_count(commands, 1)


func test_commands_have_slots_and_can_change() -> void:
	var listener := add_listener({commands = ["", "stop", CARD]})
	var commands := collect(listener.command_recognized)
	var rejected := collect(listener.command_rejected)
	var failures := collect(listener.failed)
	listener.push_samples(samples_of(TEN_OF_CLUBS) + samples_of(SENTENCE))
	listener.commands = ["seven of clubs"]
	listener.commands = ["stop", "go {far"]
	listener.push_samples(samples_of(SEVEN_OF_CLUBS))
	await until_count(commands, 2)
	check_equal([commands[0].index, commands[0].template, commands[0].text], [2, CARD, "10 of clubs"])
	check_equal([commands[0].slots, commands[1].slots], [{"rank": 10, "suit": "clubs"}, {}])
	check_equal([commands[1].index, commands[1].template], [0, "seven of clubs"])
	check("young man" in rejected[0], rejected)
	check(failures.size() == 1 and "line 2, column 4" in failures[0], failures)


func test_four_players_share_a_model() -> void:
	var spoken := {TEN_OF_CLUBS: "clubs", SEVEN_OF_CLUBS: "clubs", THREE_CARDS: "hearts", SENTENCE: "young man"}
	var texts := {}
	for name: String in spoken:
		var listener := add_listener({})
		texts[name] = collect(listener.final_text)
		var frames := PackedVector2Array()
		for sample in samples_of(name):
			frames.append(Vector2(sample, sample))
		listener.push_frames(frames)
	for name: String in spoken:
		await until_count(texts[name], 1)
		check(spoken[name] in texts[name][0].to_lower(), texts[name])
	check(texts[TEN_OF_CLUBS] != texts[SEVEN_OF_CLUBS], texts)


func test_what_was_said_before_listening_ends_is_not_lost() -> void:
	var listener := add_listener({})
	var final := collect(listener.final_text)
	listener.push_samples(samples_of(SENTENCE).slice(0, -16000))
	listener.listening = false
	await until_count(final, 1)
	check("young man" in final[0], final)


func test_the_microphone_has_a_bus_only_while_it_is_used() -> void:
	var listener := add_listener({source = PinnaListener.Source.MICROPHONE})
	await until(func() -> bool: return AudioServer.bus_count == 2)
	check(AudioServer.is_bus_mute(1))
	listener.listening = false
	await until(func() -> bool: return AudioServer.bus_count == 1)
	await create_timer(0.2).timeout


func test_what_people_forget_is_named() -> void:
	ProjectSettings.set_setting("audio/driver/enable_input", false)
	var cases := {
		"no model": {model = null},
		"Enable Input": {source = PinnaListener.Source.MICROPHONE},
		'"Voice"': {source = PinnaListener.Source.BUS, bus = &"Voice"},
	}
	for cause: String in cases:
		var listener := add_listener(cases[cause])
		var failures := collect(listener.failed)
		await until_count(failures, 1)
		check(cause in failures[0] and cause in listener._get_configuration_warnings()[0], failures)
	check_equal(add_listener({talk_action = "talk"})._get_configuration_warnings().size(), 2)
