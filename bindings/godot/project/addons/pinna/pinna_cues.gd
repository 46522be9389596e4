@tool
class_name PinnaCues
extends Resource
## Groups timed words into subtitle cues that keep to this resource's limits.

const Hub := preload("internal/hub.gd")
const Job := preload("internal/job.gd")

## The most lines in a cue.
@export_range(1, 3) var max_lines := 2
## The most characters in a line.
@export_range(1, 100) var line_length := 42
## The same in Chinese and Japanese.
@export_range(1, 100) var cjk_line_length := 16
## A cue is held into the silence after it until it can be read at this speed.
@export_range(1, 100) var characters_per_second := 20.0
## The shortest time of a cue, in seconds.
@export var min_duration := 0.83
## The longest time of a cue, in seconds.
@export var max_duration := 7.0
## The characters to keep free on the first line of a cue that has a speaker, for a label.
@export_range(0, 100) var label_length := 0


## Await this. It takes words like those of [member PinnaTranscription.words], and gives cues like its segments, whose
## texts have a line feed where a line breaks. A word may be a whole line of dialogue. An error goes to Godot's log.
func build(words: Array) -> Array[Dictionary]:
	var job := Job.new(Hub.get_instance().core.build_cues(words, self))
	var event: Dictionary = await job.ended
	if event.type == Hub.Event.FAILED:
		push_error("Pinna: " + event.text)
	return job.segments
