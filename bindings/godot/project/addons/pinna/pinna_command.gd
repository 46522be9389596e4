@tool
class_name PinnaCommand
extends RefCounted
## A voice command that a [PinnaListener] has recognized.

## The command's index in [member PinnaListener.commands], as that was when the command was spoken.
var index: int
## That entry itself, such as [code]"give {amount: 1..99} gold"[/code].
var template: String
## The phrase with its values, such as [code]"give 25 gold"[/code].
var text: String
## The value of each slot that was spoken: an [int] for a number, and otherwise a [String].
var slots: Dictionary
## What the model made of the speech when it was free to write anything.
var heard: String
## How well the speech fits, from 0.5 to 1.
var score: float
## Who gave the command, if the listener has a [member PinnaListener.speaker_model].
var speaker: String
