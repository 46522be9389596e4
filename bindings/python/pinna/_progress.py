"""Shows a job's progress as a bar, or gives it to a function."""

from collections.abc import Callable

from tqdm import tqdm

# None shows a bar if standard error is a terminal.
ProgressOption = bool | Callable[[float], object] | None


class ProgressDisplay:
    def __init__(self, title: str, option: ProgressOption) -> None:
        self._function = option if callable(option) else None
        self._bar = None
        if option is None or option is True:
            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(desc=title, total=1, bar_format=layout, leave=False, disable=False if option else None)

    def update(self, fraction: float) -> None:
        if self._function is not None:
            self._function(fraction)
        if self._bar is not None:
            self._bar.update(fraction - self._bar.n)

    def close(self, is_complete: bool) -> None:
        if is_complete:
            self.update(1.0)
        if self._bar is not None:
            self._bar.close()
