"""A transcription that is under way, and its result."""

from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import dataclass, field

from ._events import Command, Event, Language, Segment, Speech, Turn, Unspoken, Untranscribed, Word
from ._job import Job


@dataclass
class Transcript:
    """The result of a transcription or an alignment. Times are in seconds, and `language` is the first one spoken."""

    segments: list[Segment] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    """With commands, each utterance has an entry here, and there are no segments."""
    speech: list[Speech] = field(default_factory=list, repr=False)
    untranscribed: list[Untranscribed] = field(default_factory=list)
    unspoken: list[Unspoken] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    """Who spoke when, with `speaker_model` or `separate_channels`."""
    language: str | None = None
    language_probability: float = 0.0
    duration: float = 0.0

    @property
    def text(self) -> str:
        """All the segments' text."""
        return "".join(segment.text for segment in self.segments).strip()

    @property
    def words(self) -> list[Word]:
        """All the segments' words, if word times were asked for."""
        return [word for segment in self.segments for word in segment.words]

    def __str__(self) -> str:
        return self.text


class Transcription:
    """A job that `Model.start_transcription` or `Model.start_alignment` has started.

    `for` and `async for` give the segments as they arrive. `result()` and `await` give the whole transcript. All four
    raise the job's error, and `so_far` then still has what came before it. The job is cancelled when a wait for it is
    interrupted, when its `with` block ends, and when nothing refers to it any more.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.so_far = Transcript()

    def cancel(self) -> None:
        """Asks the job to stop. Any thread may call this."""
        self._job.cancel()

    def result(self) -> Transcript:
        """Waits for the job to end."""
        for _ in self:
            pass
        self.so_far.duration = self._job.wait().duration
        return self.so_far

    def __iter__(self) -> Iterator[Segment]:
        for event in self._job:
            self._record(event)
            if isinstance(event, Segment):
                yield event

    async def __aiter__(self) -> AsyncIterator[Segment]:
        async for event in self._job:
            self._record(event)
            if isinstance(event, Segment):
                yield event

    def __await__(self) -> Generator[object, None, Transcript]:
        async def finish() -> Transcript:
            async for _ in self:
                pass
            return self.result()

        return finish().__await__()

    def __enter__(self) -> "Transcription":
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _record(self, event: Event) -> None:
        match event:
            case Segment():
                self.so_far.segments.append(event)
            case Command():
                self.so_far.commands.append(event)
            case Speech():
                self.so_far.speech.append(event)
            case Turn():
                self.so_far.turns.append(event)
            case Untranscribed():
                self.so_far.untranscribed.append(event)
            case Unspoken():
                self.so_far.unspoken.append(event)
            case Language():
                self.so_far.language, self.so_far.language_probability = event.code, event.probability
