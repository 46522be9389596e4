@tool
extends RefCounted
## Owns the one Pinna engine of the process, and hands its events to their jobs' owners once a frame.

## The values of pinna_event_type that the add-on uses.
enum Event {
	DONE = 1,
	FAILED = 2,
	CANCELLED = 3,
	PROGRESS = 4,
	WARNING = 5,
	LANGUAGE = 6,
	SEGMENT = 8,
	SPEECH_STARTED = 10,
	SPEECH_ENDED = 11,
	TENTATIVE = 12,
	COMMAND = 13,
	DROPPED = 14,
	UTTERANCE_DONE = 15,
	UNTRANSCRIBED = 16,
	TURN = 17,
	UNSPOKEN = 18,
}

const META := &"_pinna_hub"
const CACHE_FOLDER := "user://pinna"
const THREADS_SETTING := "pinna/cpu_threads"
## Events that are left after this many microseconds wait for the next frame.
const FRAME_BUDGET_USEC := 50

var core := PinnaCore.new()

var _receivers: Dictionary[int, Callable] = {}
var _kept: Dictionary[int, RefCounted] = {}
# Each entry has a `receiver`, what to `keep`, and either a `thread` or the `result` itself.
var _pending: Array[Dictionary] = []


## Returns the hub, which lasts as long as the scene tree.
static func get_instance() -> RefCounted:
	var tree := Engine.get_main_loop() as SceneTree
	if not tree.has_meta(META):
		var hub: RefCounted = new()
		tree.set_meta(META, hub)
		tree.process_frame.connect(hub.deliver_events)
	return tree.get_meta(META)


static func is_final(event: Dictionary) -> bool:
	return event.type <= Event.CANCELLED


## Emits a signal that carries an error. An error that nothing is connected to goes to Godot's log instead.
static func report_error(failed: Signal, message: String) -> void:
	if failed.get_connections().is_empty():
		push_error("Pinna: " + message)
	failed.emit(message)


## Does the same for a warning.
static func report_warning(warned: Signal, message: String) -> void:
	if warned.get_connections().is_empty():
		push_warning("Pinna: " + message)
	warned.emit(message)


func _init() -> void:
	DirAccess.make_dir_recursive_absolute(CACHE_FOLDER)
	var threads: int = ProjectSettings.get_setting(THREADS_SETTING, 0)
	if not core.start(ProjectSettings.globalize_path(CACHE_FOLDER), threads):
		push_error("Pinna: the engine cannot start with %s = %d" % [THREADS_SETTING, threads])


func _notification(what: int) -> void:
	# Jobs read from Godot's objects, so they have to end before Godot takes its servers down.
	if what == NOTIFICATION_PREDELETE:
		core.stop()
		for entry in _pending:
			if entry.has("thread"):
				entry.thread.wait_to_finish()


## Calls [param receiver] with each event of a job, and cancels the job if the receiver's object is freed.
## [param keep] is kept alive until the job ends.
func watch(job: int, receiver: Callable, keep: RefCounted = null) -> void:
	if job == 0:
		fail_later("the job could not be started", receiver, keep)
		return
	_receivers[job] = receiver
	_kept[job] = keep


## Gives [param receiver] the FAILED event of a job that could not start, in the next frame.
func fail_later(message: String, receiver: Callable, keep: RefCounted) -> void:
	_pending.append({receiver = receiver, keep = keep, result = {job = 0, type = Event.FAILED, text = message}})


## Runs [param work] on a thread of its own, and then gives its result to [param receiver] on the main thread.
func run_on_thread(work: Callable, receiver: Callable, keep: RefCounted) -> void:
	var thread := Thread.new()
	thread.start(work)
	_pending.append({receiver = receiver, keep = keep, thread = thread})


## Cancels a job, and drops the rest of its events.
func abandon(job: int) -> void:
	core.cancel(job)
	_receivers.erase(job)
	_kept.erase(job)


func deliver_events() -> void:
	var deadline := Time.get_ticks_usec() + FRAME_BUDGET_USEC
	if not _pending.is_empty():
		_deliver_pending()
	var event: Variant = core.poll()
	while event != null:
		_deliver(event)
		event = core.poll() if Time.get_ticks_usec() < deadline else null


func _deliver_pending() -> void:
	for entry: Dictionary in _pending.duplicate():
		if entry.has("thread") and entry.thread.is_alive():
			continue
		_pending.erase(entry)
		var result: Variant = entry.thread.wait_to_finish() if entry.has("thread") else entry.result
		if entry.receiver.is_valid():
			entry.receiver.call(result)


func _deliver(event: Dictionary) -> void:
	var job: int = event.job
	var receiver: Callable = _receivers.get(job, Callable())
	var is_wanted := receiver.is_valid()
	if is_wanted:
		receiver.call(event)
	if not is_wanted or is_final(event):
		abandon(job)
