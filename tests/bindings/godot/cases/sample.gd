extends "harness.gd"


func play_game() -> void:
	var game: Node = load(ProjectSettings.get_setting("application/run/main_scene")).instantiate()
	root.add_child(game)
	var commands := collect(game.get_node("Commands").command_recognized)
	var captions := collect(game.get_node("Captions").final_text)
	var fox := game.get_node("Fox")
	await until(func() -> bool: return fox.subtitle.begins_with("Hello!") and fox.mouth != PinnaLine.Mouth.REST)
	await until_count(commands, 4)
	check(not captions.is_empty() and fox.position.x > 600)
	game.free()
	await create_timer(0.2).timeout


# The dummy audio driver's microphone is silent, so a recording plays into the microphone's bus.
func speak_to_first_script() -> void:
	var node: Node = load("res://first.gd").new()
	root.add_child(node)
	var commands := collect(node.get_child(0).command_recognized)
	await until(func() -> bool: return AudioServer.bus_count == 2)
	await play(load("res://sample/recordings/walk.ogg"), AudioServer.get_bus_name(1))
	await until_count(commands, 1)
	node.free()
	await create_timer(0.2).timeout
