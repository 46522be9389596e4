extends CanvasLayer
## Shows the phrases to try, the menu of back ends, and the live captions.

signal backend_chosen(backend: PinnaModel.Backend)
signal recordings_toggled(is_on: bool)

const HINTS := """Try saying
“Walk five steps east”
“Go to the campfire”
“Put on the blue scarf”
“Jump three times”"""
const BACKEND_NAMES: Array[String] = ["Automatic", "CPU", "CUDA", "Vulkan"]
const MARGIN := 16

var recordings_button := CheckButton.new()

var _backends := OptionButton.new()
var _status := Label.new()
var _caption := Label.new()
var _caption_panel: PanelContainer


func _ready() -> void:
	var hints := Label.new()
	hints.text = HINTS
	_add_panel(hints, Control.PRESET_TOP_LEFT)

	for backend in BACKEND_NAMES:
		_backends.add_item("Back end: " + backend)
	_backends.item_selected.connect(backend_chosen.emit)
	recordings_button.text = "Play recordings"
	recordings_button.toggled.connect(recordings_toggled.emit)
	_status.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_status.custom_minimum_size.x = 240
	var menu := VBoxContainer.new()
	for control: Control in [_backends, recordings_button, _status]:
		menu.add_child(control)
	_add_panel(menu, Control.PRESET_TOP_RIGHT).grow_horizontal = Control.GROW_DIRECTION_BEGIN

	_caption.add_theme_font_size_override("font_size", 24)
	_caption.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_caption.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_caption.custom_minimum_size.x = 560
	_caption_panel = _add_panel(_caption, Control.PRESET_CENTER_BOTTOM)
	_caption_panel.grow_vertical = Control.GROW_DIRECTION_BEGIN
	_caption_panel.hide()


func list_backends(devices: Array[Dictionary]) -> void:
	for device in devices:
		_backends.set_item_disabled(device.backend, not device.unavailable.is_empty())
		_backends.set_item_tooltip(device.backend, device.unavailable + device.name)


func show_status(text: String) -> void:
	_status.text = text


func show_progress(fraction: float) -> void:
	show_status("Loading the model: %d%%" % (100 * fraction))


func show_caption(text: String) -> void:
	_caption.text = text
	_caption_panel.visible = not text.is_empty()


func _add_panel(content: Control, corner: Control.LayoutPreset) -> PanelContainer:
	var style := StyleBoxFlat.new()
	style.bg_color = Color(0.12, 0.2, 0.16, 0.82)
	style.set_corner_radius_all(12)
	style.set_content_margin_all(12)
	var panel := PanelContainer.new()
	panel.add_theme_stylebox_override("panel", style)
	panel.add_child(content)
	add_child(panel)
	panel.set_anchors_and_offsets_preset(corner, Control.PRESET_MODE_MINSIZE, MARGIN)
	return panel
