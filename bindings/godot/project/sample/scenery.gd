extends Node2D
## Draws the meadow. One tile is one of the fox's steps.

const Shapes := preload("shapes.gd")

const TILE := 48
const SIZE := Vector2(1152, 648)
const PLACES := {
	"pond": Vector2(230, 440),
	"tent": Vector2(900, 250),
	"campfire": Vector2(800, 400),
	"apple tree": Vector2(560, 190),
}
## The fox stops this far from a place.
const BESIDE := Vector2(-90, 20)
const GRASS: Array[Color] = [Color("93c572"), Color("8ec06d")]
const PETALS: Array[Color] = [Color("fff7e6"), Color("ffd966"), Color("f4a6c0")]
const WOOD := Color("7a5538")


func _draw() -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 1
	for x in ceili(SIZE.x / TILE):
		for y in ceili(SIZE.y / TILE):
			draw_rect(Rect2(x * TILE, y * TILE, TILE, TILE), GRASS[(x + y) % 2])
	for flower in 90:
		_draw_flower(Vector2(random.randf(), random.randf()) * SIZE, PETALS[flower % PETALS.size()])
	_draw_pond(PLACES["pond"])
	_draw_tent(PLACES["tent"])
	_draw_campfire(PLACES["campfire"])
	_draw_apple_tree(PLACES["apple tree"])
	for pine: Vector2 in [
		Vector2(1080, 330), Vector2(1120, 420), Vector2(1050, 500), Vector2(50, 330), Vector2(70, 640)
	]:
		_draw_pine(pine)
	for place: String in PLACES:
		var at: Vector2 = PLACES[place] + Vector2(-TILE, 78 if place == "pond" else 38)
		draw_string(ThemeDB.fallback_font, at, place, HORIZONTAL_ALIGNMENT_CENTER, 2 * TILE, 16, Color("2f5233"))


func _draw_flower(at: Vector2, color: Color) -> void:
	for petal in 5:
		draw_circle(at + Vector2.from_angle(TAU * petal / 5) * 3.2, 2.2, color, true, -1, true)
	draw_circle(at, 1.6, Color("e89b3c"), true, -1, true)


func _draw_pond(at: Vector2) -> void:
	Shapes.ellipse(self, at + Vector2(20, 0), Vector2(92, 58), Color("e3d6a4"))
	Shapes.ellipse(self, at + Vector2(20, 0), Vector2(82, 49), Color("6bb7d6"))
	Shapes.ellipse(self, at + Vector2(26, 5), Vector2(56, 30), Color("5aa7cb"))
	for pad: Vector2 in [Vector2(-18, -14), Vector2(58, 14), Vector2(40, -24)]:
		Shapes.ellipse(self, at + pad, Vector2(12, 7), Color("5c9e5a"))
	_draw_flower(at + Vector2(58, 11), PETALS[2])


func _draw_tent(at: Vector2) -> void:
	Shapes.ellipse(self, at + Vector2(12, 8), Vector2(88, 12), Shapes.SHADOW)
	Shapes.polygon(self, at, [Vector2(-14, -78), Vector2(42, -84), Vector2(88, 0), Vector2(36, 8)], Color("d9a441"))
	Shapes.polygon(self, at, [Vector2(-14, -78), Vector2(36, 8), Vector2(-64, 8)], Color("f2c562"))
	Shapes.polygon(self, at, [Vector2(-14, -50), Vector2(6, 8), Vector2(-34, 8)], Color("6b4a2b"))


func _draw_campfire(at: Vector2) -> void:
	Shapes.ellipse(self, at, Vector2(58, 30), Color(1, 0.85, 0.4, 0.25))
	for stone in 9:
		Shapes.ellipse(self, at + Vector2.from_angle(TAU * stone / 9) * Vector2(30, 14), Vector2(8, 6), Color("a7a9a3"))
	for angle: float in [0.35, -0.35]:
		Shapes.ellipse(self, at, Vector2(22, 4), WOOD, angle)
	var flame: Array[Vector2] = [
		Vector2(-9, 0),
		Vector2(-15, -13),
		Vector2(-9, -30),
		Vector2(-5, -23),
		Vector2(2, -46),
		Vector2(15, -16),
		Vector2(10, 0),
	]
	Shapes.polygon(self, at, flame, Color("f0782f"))
	Shapes.polygon(
		self, at, [Vector2(-5, 0), Vector2(-7, -9), Vector2(1, -25), Vector2(7, -8), Vector2(5, 0)], PETALS[1]
	)


func _draw_apple_tree(at: Vector2) -> void:
	Shapes.ellipse(self, at + Vector2(0, 8), Vector2(56, 12), Shapes.SHADOW)
	Shapes.polygon(self, at, [Vector2(-7, -50), Vector2(7, -50), Vector2(12, 8), Vector2(-12, 8)], WOOD)
	for crown: Vector2 in [Vector2(-32, -62), Vector2(32, -62), Vector2(0, -70)]:
		Shapes.ellipse(self, at + crown, Vector2(36, 32), Color("4b8f4f"))
	Shapes.ellipse(self, at + Vector2(-2, -92), Vector2(42, 34), Color("5aa35a"))
	for apple: Vector2 in [Vector2(-42, -58), Vector2(-16, -98), Vector2(18, -84), Vector2(44, -60), Vector2(-4, -54)]:
		Shapes.ellipse(self, at + apple, Vector2(5.5, 5.5), Color("e2504a"))


func _draw_pine(at: Vector2) -> void:
	Shapes.ellipse(self, at, Vector2(36, 8), Shapes.SHADOW)
	draw_rect(Rect2(at + Vector2(-5, -18), Vector2(10, 18)), WOOD)
	for tier in 3:
		var half := 38.0 - 8 * tier
		var corners: Array[Vector2] = [Vector2(-half, 0), Vector2(0, -46), Vector2(half, 0)]
		Shapes.polygon(self, at + Vector2(0, -16 - 24 * tier), corners, Color("356f4d").lightened(0.06 * tier))
