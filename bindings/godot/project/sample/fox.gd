extends Node2D
## The character, which walks, jumps, shows what it has understood, and speaks.

const Shapes := preload("shapes.gd")

const SCARVES := {red = Color("c9353b"), blue = Color("3f74d1"), green = Color("2c8a57"), yellow = Color("f7d648")}
const FUR := Color("ec7f36")
const CREAM := Color("fff4e2")
const DARK := Color("43302b")
const TONGUE := Color("b8434a")
# Each shape of the mouth is an ellipse with these radii.
const MOUTHS := {
	PinnaLine.Mouth.CLOSED: Vector2(6, 0.6),
	PinnaLine.Mouth.LIP: Vector2(5, 1.2),
	PinnaLine.Mouth.TEETH: Vector2(6, 2),
	PinnaLine.Mouth.OPEN: Vector2(6.5, 5),
	PinnaLine.Mouth.WIDE: Vector2(7.5, 3),
	PinnaLine.Mouth.ROUND: Vector2(4.2, 4.4),
	PinnaLine.Mouth.PUCKER: Vector2(2.6, 2.6),
}
const BOUNDS := Rect2(40, 90, 1072, 480)
const PIXELS_A_SECOND := 220.0
const JUMP_SECONDS := 0.45
const BUBBLE_SECONDS := 4.0
const FONT_SIZE := 16

var scarf: Color = SCARVES.red
var mouth := PinnaLine.Mouth.REST
var subtitle := ""

var _target: Vector2
var _facing := 1.0
var _time := 0.0
var _jumps_left := 0.0
var _is_listening := false
var _bubble := ""
var _bubble_until := 0.0
var _bubble_style := StyleBoxFlat.new()
var _line: PinnaLine
var _voice := AudioStreamPlayer.new()


func _ready() -> void:
	_target = position
	_bubble_style.bg_color = CREAM
	_bubble_style.set_corner_radius_all(12)
	add_child(_voice)


func _process(delta: float) -> void:
	_time += delta
	_jumps_left = maxf(_jumps_left - delta / JUMP_SECONDS, 0)
	if not is_equal_approx(_target.x, position.x):
		_facing = signf(_target.x - position.x)
	position = position.move_toward(_target, PIXELS_A_SECOND * delta)
	_follow_voice()
	queue_redraw()


func _draw() -> void:
	var stride := sin(_time * 16) if position != _target else 0.0
	var height := absf(sin(_jumps_left * PI)) * 44 + absf(stride) * 3
	Shapes.ellipse(self, Vector2(0, 2), Vector2(30, 7), Shapes.SHADOW)
	draw_set_transform(Vector2(0, -height), 0, Vector2(_facing, 1))
	_draw_body(stride)
	_draw_head(Vector2(22, -42))
	draw_set_transform(Vector2.ZERO)
	if not subtitle.is_empty():
		_draw_bubble(subtitle, Vector2(0, -84 - height))
	elif _time < _bubble_until:
		_draw_bubble(_bubble, Vector2(0, -84 - height))


func walk_to(place: Vector2) -> void:
	_target = place.clamp(BOUNDS.position, BOUNDS.end)


func jump(times: int) -> void:
	_jumps_left = times


func say(text: String) -> void:
	_bubble = text
	_bubble_until = _time + BUBBLE_SECONDS


## Plays a line of dialogue, with its subtitles and mouth shapes.
func speak(line: PinnaLine) -> void:
	_line = line
	_voice.stream = line.audio
	_voice.play()


func is_speaking() -> bool:
	return _voice.playing


## The fox pricks up its ears while somebody speaks.
func set_listening(is_listening: bool) -> void:
	_is_listening = is_listening


func _follow_voice() -> void:
	var seconds := _voice.get_playback_position() + AudioServer.get_time_since_last_mix()
	mouth = _line.mouth_at(seconds) if is_speaking() else PinnaLine.Mouth.REST
	subtitle = _line.subtitle_at(seconds) if is_speaking() else ""


func _draw_body(stride: float) -> void:
	var wag := 0.7 + 0.15 * sin(_time * 4)
	var tail := Vector2.from_angle(PI + wag)
	Shapes.ellipse(self, Vector2(-18, -22) + tail * 20, Vector2(22, 10), FUR, wag)
	Shapes.ellipse(self, Vector2(-18, -22) + tail * 35, Vector2(9, 7), CREAM, wag)
	for leg: Vector2 in [Vector2(-16, 1), Vector2(-8, -1), Vector2(9, -1), Vector2(17, 1)]:
		draw_line(Vector2(leg.x, -16), Vector2(leg.x + 6 * stride * leg.y, 0), DARK, 5, true)
	Shapes.ellipse(self, Vector2(0, -22), Vector2(25, 13), FUR)
	Shapes.ellipse(self, Vector2(16, -22), Vector2(8, 9), CREAM)
	Shapes.ellipse(self, Vector2(18, -30), Vector2(13, 5), scarf, 0.25)
	Shapes.polygon(self, Vector2(10, -31), [Vector2(4, 0), Vector2(-3, 16), Vector2(-10, 12)], scarf)


func _draw_head(at: Vector2) -> void:
	var ear := -30.0 if _is_listening else -23.0
	for side: float in [-7.0, 7.0]:
		Shapes.polygon(self, at, [Vector2(side - 7, -6), Vector2(side * 1.4, ear), Vector2(side + 7, -6)], FUR)
		Shapes.polygon(self, at, [Vector2(side - 2, -9), Vector2(side * 1.3, ear + 7), Vector2(side + 3, -9)], DARK)
	Shapes.ellipse(self, at, Vector2(15, 12), FUR)
	Shapes.polygon(self, at, [Vector2(-6, 5), Vector2(11, 0), Vector2(24, 4), Vector2(7, 12)], CREAM)
	Shapes.ellipse(self, at + Vector2(23, 3), Vector2(2.5, 2.2), DARK)
	Shapes.ellipse(self, at + Vector2(7, -3), Vector2(1.7, 2.2), DARK)
	if MOUTHS.has(mouth):
		var radii: Vector2 = MOUTHS[mouth]
		Shapes.ellipse(self, at + Vector2(13, 7 + radii.y / 2), radii, DARK, -0.3)
		Shapes.ellipse(self, at + Vector2(13, 7 + radii.y), radii * Vector2(0.6, 0.35), TONGUE, -0.3)


func _draw_bubble(text: String, bottom: Vector2) -> void:
	var font := ThemeDB.fallback_font
	var size := font.get_multiline_string_size(text, HORIZONTAL_ALIGNMENT_LEFT, -1, FONT_SIZE) + Vector2(24, 12)
	var corner := bottom - Vector2(size.x / 2, size.y)
	draw_style_box(_bubble_style, Rect2(corner, size))
	Shapes.polygon(self, bottom, [Vector2(-6, -1), Vector2(6, -1), Vector2(0, 7)], CREAM)
	var baseline := corner + Vector2(0, 6 + font.get_ascent(FONT_SIZE))
	draw_multiline_string(font, baseline, text, HORIZONTAL_ALIGNMENT_CENTER, size.x, FONT_SIZE, -1, DARK)
