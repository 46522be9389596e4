@tool
extends RefCounted
## A job that a coroutine waits for: [code]var event = await Job.new(handle).ended[/code].

signal progressed(fraction: float)
## Gives the job's final event.
signal ended(event: Dictionary)

const Hub := preload("hub.gd")

var handle: int
var segments: Array[Dictionary] = []


func _init(job: int) -> void:
	handle = job
	Hub.get_instance().watch(job, _on_event, self)


func _on_event(event: Dictionary) -> void:
	if event.type == Hub.Event.PROGRESS:
		progressed.emit(event.progress)
	elif event.type == Hub.Event.SEGMENT:
		segments.append({text = event.text, from = event.from, to = event.to, words = event.words})
		segments.back().speaker = event.get("speaker", "")
	elif Hub.is_final(event):
		ended.emit(event)
