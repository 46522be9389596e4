"""Two unrelated sets of phrases for bench/commands: thresholds are tuned on `game`, and reported on `home`."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class PhraseSet:
    short_list: list[str]  # 50, with near pairs
    more: list[str]  # what fills the list up to 1000
    unrelated: list[str]
    near_misses: list[str]  # on no list, but a word away from one


def expand(*patterns: str) -> list[str]:
    """Every choice of one alternative from each part: "a|b / c" gives "a c" and "b c"."""
    choices = (product(*(part.split("|") for part in pattern.split(" / "))) for pattern in patterns)
    return [" ".join(words) for choice in choices for words in choice]


NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten"
TENS = "ten|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
ROOMS = "kitchen|bedroom|bathroom|hallway|garage|office|living room|dining room|basement|attic|nursery|porch"
UNITS = "archers|knights|scouts|workers|ships|tanks|medics|snipers|miners|guards|pilots|engineers"

HOME = PhraseSet(
    short_list=expand(
        "lights|fan|heating|alarm|television / on|off",
        "volume|temperature|brightness / up|down",
        "open|close / the window|the curtains|the garage",
        "lock|unlock / the front door|the back door",
        "next|previous / song|channel",
        "start|stop / the timer|recording|cleaning",
        "call / mom|the doctor|a taxi",
        "play music|pause|resume|mute|cancel|good night|good morning|what time is it|make coffee|answer the phone|help",
    ),
    more=expand(
        f"turn on|turn off|check|reset / the / {ROOMS} / lights|fan|heater|speaker|camera|lamp",
        f"set|dim / the / {ROOMS} / lights to / {TENS} / percent",
        f"set a timer for|remind me in|wake me in|snooze for / {NUMBERS} / minutes|hours|seconds",
        f"open|close|raise|lower / the / {ROOMS} / blinds|shutters",
        f"play / jazz|rock|classical music|the news|the radio|a podcast|rain sounds / in the / {ROOMS}",
        f"make the / {ROOMS} / lights / red|green|blue|white|yellow|purple|warmer|cooler",
        f"vacuum|mop|air|heat|cool / the / {ROOMS}",
    ),
    unrelated=expand(
        "where is|I lost|have you seen|she borrowed|bring me"
        " / my wallet|the ladder|your sister|a pencil|the map|that book",
        "we had|they ordered|I hate|he cooked|do you like / pasta|fish and chips|soup|breakfast|onions",
        "see you|it rained|she leaves|not until|maybe / tomorrow|on Friday|at noon|last week|in April",
        "that is|it looks|you seem|how|rather / strange|lovely|tired|expensive|late",
        "the dog|my uncle|the train|nobody|our team / is asleep|has left|was late|won again",
        "yes|no|hello|thanks|sorry|banana|perhaps|really|never mind|excuse me",
        "of course|hang on|well done|oh dear|goodbye",
        "bless you|me too|so what|why not|after you|come in|sit down|hurry up|be careful|good luck",
    ),
    near_misses=expand(
        "oven|kettle|shoes|water|game / on|off",
        "open|close / the fridge|your eyes|the box|the account|the jar",
        "call|next|start|stop|lock / the police|week|talking|the car",
        "don't|never / unlock the front door|call mom|play music|make coffee|open the garage|stop recording",
    ),
)

GAME = PhraseSet(
    short_list=expand(
        "shields|radar|engines|autopilot|cloak / on|off",
        "turn|look|strafe / left|right",
        "zoom / in|out",
        "speed|gear|flaps / up|down",
        "show|hide / the map|the inventory|the score",
        "save|load|quit / the game",
        "select|deselect / all|the target",
        "fire|reload|jump|crouch|retreat|attack|follow me|hold position|cover me|go back",
        "use the medkit|throw a grenade|where am I",
    ),
    more=expand(
        f"send|move|march / the / {UNITS} / north|south|east|west|forward|home",
        f"train|hire|dismiss / {NUMBERS} / {UNITS}",
        f"{UNITS} / attack|defend|repair|leave / the / bridge|tower|gate|harbour|mine|castle",
        f"buy|sell / {TENS} / wood|stone|iron|grain|gold|arrows",
    ),
    unrelated=expand(
        "who took|I need|please wash|they sold|look at / my coat|the piano|your hands|a spoon|the garden|this letter",
        "we saw|he painted|I miss|she drew|do you want / horses|the ocean|flowers|an island|apples",
        "call me|it snowed|he arrives|only|perhaps / tonight|on Monday|at six|next year|in June",
        "this is|it sounds|you are|so|quite / funny|awful|hungry|cheap|early",
        "the cat|your aunt|the bus|someone|my boss / is outside|has gone|was sick|called again",
        "okay|what|hi|please|wow|potato|maybe|indeed|all right|pardon me|no way|hold on|nice one|oh no|see you",
        "cheers|not me|who knows|how come|thank you|get out|stand up|calm down|watch out|have fun",
    ),
    near_misses=expand(
        "socks|radio|power|hats|pressure / on|off",
        "show|hide / the money|your face|the keys|the photos|the cake",
        "save|turn|select|follow|load / the truck|around|money|the river",
        "don't|never / fire|jump|quit the game|save the game|go back|follow me",
    ),
)

SETS = {"home": HOME, "game": GAME}
