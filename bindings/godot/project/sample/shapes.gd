extends RefCounted
## Smooth shapes for the sample's drawings, which need no image files.

const SHADOW := Color(0.1, 0.25, 0.15, 0.22)
const ELLIPSE_CORNERS := 48


static func polygon(canvas: CanvasItem, origin: Vector2, corners: Array[Vector2], color: Color) -> void:
	var points := Transform2D(0, origin) * PackedVector2Array(corners)
	canvas.draw_colored_polygon(points, color)
	if color.a == 1:
		points.append(points[0])
		canvas.draw_polyline(points, color, 1, true)


static func ellipse(canvas: CanvasItem, center: Vector2, radii: Vector2, color: Color, angle := 0.0) -> void:
	var corners: Array[Vector2] = []
	for corner in ELLIPSE_CORNERS:
		corners.append((Vector2.from_angle(TAU * corner / ELLIPSE_CORNERS) * radii).rotated(angle))
	polygon(canvas, center, corners, color)
