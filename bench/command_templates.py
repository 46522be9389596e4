"""Two unrelated sets of templates for bench/commands: thresholds are tuned on `game`, and reported on `home`."""

import random
from dataclasses import dataclass
from string import Formatter

from command_phrases import expand

BELOW_TWENTY = [
    *["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
    *["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"],
]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]

Slots = dict[str, int | str]


def number_name(number: int) -> str:
    if number >= 100:
        return f"{BELOW_TWENTY[number // 100]} hundred" + (f" and {number_name(number % 100)}" if number % 100 else "")
    if number >= 20:
        return TENS[number // 10 - 2] + (f"-{BELOW_TWENTY[number % 10]}" if number % 10 else "")
    return BELOW_TWENTY[number]


@dataclass(frozen=True)
class TemplateSet:
    patterns: list[str]  # These name their slots as str.format does, and may end in optional words.
    values: dict[str, range | str]  # A slot takes a range of numbers, or choices that "|" separates.
    near_misses: list[str]  # These fit no template, but are a word or two away from one.

    def templates(self) -> list[str]:
        """Returns the templates in Pinna's syntax."""
        slots = {
            name: f"{{{name}: {values if isinstance(values, str) else f'{values[0]}..{values[-1]}'}}}"
            for name, values in self.values.items()
        }
        return [pattern.format(**slots) for pattern in self.patterns]

    def draw(self, count: int, seed: int) -> dict[str, Slots]:
        """Returns different phrases, each with its slots. Half of the numbers are small, as in real commands."""
        generator = random.Random(seed)
        phrases: dict[str, Slots] = {}
        while len(phrases) < count:
            required, _, optional = generator.choice(self.patterns).removesuffix("]").partition(" [")
            pattern = f"{required} {optional}".strip() if generator.random() < 0.5 else required
            slots: Slots = {}
            for name in filter(None, (field[1] for field in Formatter().parse(pattern))):
                values = self.values[name]
                if isinstance(values, str):
                    slots[name] = generator.choice(values.split("|"))
                else:
                    slots[name] = generator.choice(values if generator.random() < 0.5 else values[:30])
            spoken = {name: number_name(value) if isinstance(value, int) else value for name, value in slots.items()}
            phrases[pattern.format(**spoken)] = slots
        return phrases


GAME = TemplateSet(
    patterns=[
        "give {amount} {item} to the {target} [please]",
        "{trade} {amount} {item}",
        "walk {steps} steps {direction}",
        "send the {unit} to the {place} [now]",
        "turn the {system} {state}",
    ],
    values={
        "amount": range(1, 1000),
        "item": "gold|arrows|potions|iron|wood",
        "target": "smith|guard|merchant|captain",
        "trade": "buy|sell",
        "steps": range(2, 51),
        "direction": "north|south|east|west",
        "unit": "archers|knights|scouts|workers",
        "place": "bridge|tower|gate|castle|river",
        "system": "shields|radar|engines",
        "state": "on|off",
    },
    near_misses=expand(
        "give|take|show|don't give / twelve apples|forty horses / to the smith|to the guard",
        "give / nine gold|sixty arrows / to the dragon|to the baker|to my sister|to the dog",
        "take|steal|never give|don't give / thirty gold to the guard|eight arrows to the smith",
        "give / some gold|all the arrows|two thousand gold|zero arrows / to the smith",
        "buy|sell / seven chickens|ninety bricks|the wood|eleven tickets",
        "walk / ten miles north|five steps backwards|eighty steps east|the dog|six steps closer",
        "send the / letter|children|money / to the tower|to the bridge",
        "send the / archers|scouts / to the kitchen|to the doctor|to the forest",
        "turn the / music|oven|water|lights / on|off",
        "turn the / shields|radar / around|down",
        "don't|never / sell fifty gold|turn the radar off|walk four steps west",
    ),
)

HOME = TemplateSet(
    patterns=[
        "set the {room} lights to {level} percent",
        "set a timer for {length} {unit} [please]",
        "switch {state} the {device} in the {room}",
        "{action} the {room} {cover}",
        "go to channel {channel}",
        "add {count} {food} to the shopping list",
    ],
    values={
        "room": "kitchen|bedroom|bathroom|hallway|office|living room",
        "level": range(1, 101),
        "length": range(2, 121),
        "unit": "seconds|minutes|hours",
        "state": "on|off",
        "device": "fan|heater|speaker|camera",
        "action": "open|close",
        "cover": "blinds|curtains|window",
        "channel": range(1, 1000),
        "count": range(2, 25),
        "food": "apples|eggs|lemons|onions|tomatoes",
    },
    near_misses=expand(
        "set the / garden|garage|cellar / lights to forty percent|lights to fifteen percent",
        "set the / kitchen|office / lights to blue|lights to two hundred percent|clock to ten percent",
        "set a timer for / three days|twenty weeks|a few minutes|five hundred seconds|the pasta",
        "cancel a timer for|don't set a timer for|set a table for / ten minutes|forty seconds",
        "switch / on|off / the oven|the radio|the printer / in the kitchen|in the office",
        "switch / on|off / the fan|the heater / in the car|in the garden",
        "clean|paint|don't open|never close / the bedroom window|the office blinds",
        "open|close / the kitchen|the bathroom / door|cupboard|drawer",
        "go to / page twelve|chapter nine|platform four|channel zero|channel news|bed",
        "add / six batteries|twelve candles|some eggs|ninety apples / to the shopping list",
        "add / four eggs|three onions / to the soup|to the wedding list",
        "remove two lemons from the shopping list|don't add five apples to the shopping list",
    ),
)

TEMPLATE_SETS = {"home": HOME, "game": GAME}
