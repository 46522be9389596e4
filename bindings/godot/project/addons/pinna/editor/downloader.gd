@tool
extends Node
## Downloads a model from the Hugging Face hub, checks it, and packs it into one file.

## Emitted with what is being done, and how much of it is, from 0 to 1.
signal progressed(step: String, fraction: float)
## Emitted once for each download, with an empty string on success.
signal finished(error: String)

const Hub := preload("../internal/hub.gd")
const Job := preload("../internal/job.gd")
const FILES: Array[String] = [
	"config.json", "generation_config.json", "processor_config.json", "tokenizer.json", "model.safetensors"
]
const CHUNK_BYTES := 1 << 20

var _request := HTTPRequest.new()
var _repository: String
var _target: String
var _folder: String
# These are the hub's entries for the files that are still to come. The first is under way.
var _queue: Array = []
var _pack_job := 0
var _is_busy := false


static func _endpoint() -> String:
	var mirror := OS.get_environment("HF_ENDPOINT")
	return mirror.rstrip("/") if not mirror.is_empty() else "https://huggingface.co"


func _init() -> void:
	_request.use_threads = true
	_request.download_chunk_size = CHUNK_BYTES
	_request.accept_gzip = false
	_request.request_completed.connect(_on_response)
	add_child(_request)


func _process(_delta: float) -> void:
	if _is_busy and not _queue.is_empty() and _request.get_body_size() > 0:
		progressed.emit(
			"Downloading " + _queue[0].path, float(_request.get_downloaded_bytes()) / _request.get_body_size()
		)


## Starts to download [param repository], such as "openai/whisper-base", into the file [param target].
func download(repository: String, target: String) -> void:
	cancel()
	_is_busy = true
	_repository = repository
	_target = target
	_folder = Hub.CACHE_FOLDER.path_join("download")
	DirAccess.make_dir_recursive_absolute(_folder)
	progressed.emit("Asking for " + repository, 0.0)
	_get_url("%s/api/models/%s/tree/main" % [_endpoint(), repository], "")


func cancel() -> void:
	_request.cancel_request()
	Hub.get_instance().abandon(_pack_job)
	_finish("The download was cancelled.")


func _get_url(url: String, file: String) -> void:
	_request.download_file = file
	var status := _request.request(url)
	if status != OK:
		_finish("Cannot ask for %s: %s." % [url, error_string(status)])


func _on_response(result: int, code: int, _headers: PackedStringArray, body: PackedByteArray) -> void:
	if result != HTTPRequest.RESULT_SUCCESS:
		_finish("The connection to %s failed (HTTPRequest result %d)." % [_endpoint(), result])
	elif code != HTTPClient.RESPONSE_OK:
		_finish("%s answered with HTTP status %d for %s." % [_endpoint(), code, _repository])
	elif _queue.is_empty():
		_read_listing(body.get_string_from_utf8())
	elif _queue[0].has("lfs"):
		progressed.emit("Checking " + _queue[0].path, 1.0)
		var hash_file := func(path: String) -> String: return FileAccess.get_sha256(path)
		Hub.get_instance().run_on_thread(hash_file.bind(_request.download_file), _on_hashed.bind(_queue[0]), null)
	else:
		_queue.pop_front()
		_download_next()


func _read_listing(text: String) -> void:
	var json := JSON.new()
	var entries: Array = json.data if json.parse(text) == OK and json.data is Array else []
	_queue = entries.filter(func(entry: Variant) -> bool: return entry is Dictionary and entry.get("path") in FILES)
	if _queue.any(func(entry: Dictionary) -> bool: return entry.path == FILES.back()):
		_download_next()
	else:
		_finish("%s has no %s. Convert it with `pinna pack`." % [_repository, FILES.back()])


func _on_hashed(sha256: String, entry: Dictionary) -> void:
	if _queue.is_empty() or not is_same(_queue[0], entry):
		return
	if sha256 != entry.lfs.get("oid"):
		_finish("%s arrived damaged. Try again." % entry.path)
		return
	_queue.pop_front()
	_download_next()


func _download_next() -> void:
	if not _queue.is_empty():
		var file: String = _queue[0].path
		_get_url("%s/%s/resolve/main/%s" % [_endpoint(), _repository, file], _folder.path_join(file))
		return
	DirAccess.make_dir_recursive_absolute(_target.get_base_dir())
	var folder := ProjectSettings.globalize_path(_folder)
	var target := ProjectSettings.globalize_path(_target)
	var job := Job.new(Hub.get_instance().core.pack_model(folder, PinnaModel.Precision.FAST, target))
	_pack_job = job.handle
	job.progressed.connect(func(fraction: float) -> void: progressed.emit("Packing", fraction))
	job.ended.connect(func(event: Dictionary) -> void: _finish("" if event.type == Hub.Event.DONE else event.text))


func _finish(error: String) -> void:
	if not _is_busy:
		return
	_is_busy = false
	_queue = []
	for file in FILES:
		DirAccess.remove_absolute(_folder.path_join(file))
	finished.emit(error)
