@tool
class_name PinnaLine
extends Resource
## A line of dialogue: its recording, with the times of its words and letters, for subtitles and mouth shapes.
##
## The editor makes one from a text file [code]NAME.line[/code] that lies beside [code]NAME.ogg[/code],
## [code]NAME.wav[/code] or [code]NAME.mp3[/code]. The game then needs no model to play it. Times are in seconds from
## the start of the audio.

## The shapes of the mouth (visemes). They are guessed from the spelling.
enum Mouth {
	REST,  ## Nobody speaks.
	CLOSED,  ## B, M and P.
	LIP,  ## F and V, with the teeth on the lower lip.
	TEETH,  ## The other consonants.
	OPEN,  ## A, and the letters of scripts other than Latin, Greek and Cyrillic.
	WIDE,  ## E, I and Y.
	ROUND,  ## O.
	PUCKER,  ## Q, U and W.
}

const LETTERS := {
	Mouth.CLOSED: "bmpβμπбмп",
	Mouth.LIP: "fvφвф",
	Mouth.TEETH: "cdghjklnrstxzßłγδζθκλνξρσςτχψгджзйклнрстхцчшщьъ",
	Mouth.WIDE: "eiyεηιυеиыэіє",
	Mouth.ROUND: "oøοωо",
	Mouth.PUCKER: "quwую",
}
## The mouth keeps a word's last shape for this long, so that it does not close between words.
const HOLD_SECONDS := 0.12

@export var audio: AudioStream
## The text, as it was written.
@export_multiline var text := ""
## Each word has [code]text[/code], with its leading space, [code]from[/code], [code]to[/code],
## [code]probability[/code] and [code]letters[/code], which have the same first four. There are none if the project had
## no model when the line was imported.
@export var words: Array[Dictionary] = []
## The subtitles, each with [code]text[/code], [code]from[/code] and [code]to[/code].
@export var cues: Array[Dictionary] = []


## Returns the shape of the mouth for one letter.
static func mouth_for(letter: String) -> Mouth:
	var plain := TextServerManager.get_primary_interface().strip_diacritics(letter.to_lower()).left(1)
	for shape: Mouth in LETTERS:
		if plain in LETTERS[shape]:
			return shape
	return Mouth.OPEN


# Returns the last of the entries that has begun by this time, unless it ended more than `hold` before.
static func _entry_at(entries: Array, seconds: float, hold := 0.0) -> Dictionary:
	var starts_before := func(one: Dictionary, other: Dictionary) -> bool: return one.from < other.from
	var index := entries.bsearch_custom({from = seconds}, starts_before, false) - 1
	return entries[index] if index >= 0 and seconds < entries[index].to + hold else {}


## Returns the subtitle to show at this time, or an empty string. A line that was not aligned gives all its text.
func subtitle_at(seconds: float) -> String:
	return text if cues.is_empty() else _entry_at(cues, seconds).get("text", "").strip_edges()


## Returns the entry of [member words] that is being spoken at this time, or an empty dictionary.
func word_at(seconds: float) -> Dictionary:
	return _entry_at(words, seconds)


## Returns the shape of the mouth at this time.
func mouth_at(seconds: float) -> Mouth:
	var letter := _entry_at(_entry_at(words, seconds, HOLD_SECONDS).get("letters", []), seconds, HOLD_SECONDS)
	return Mouth.REST if letter.is_empty() else mouth_for(letter.text)
