import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from os import PathLike

from gputime._native import Queue, Session, record


def count(
    stream: object,
    function: Callable[[], object],
    names: str | Sequence[str] = "overview",
    *,
    definitions: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
) -> dict[str, int | float | None]:
    """These counters or presets, for what `function` gives the stream.

    It is called once for each pass, and must queue the same work each time. A value that could not
    be measured is None. If the driver refuses counters that it has, a warning says why.
    """
    queue = Queue(stream)
    with closing(Session(queue, names, definitions=definitions)) as session:
        lacking = {counter.skipped for counter in session.enabled()}
        with session:
            for reason in {counter.skipped for counter in session.enabled()} - lacking - {None}:
                warnings.warn(str(reason), RuntimeWarning, stacklevel=2)
            for index in range(session.pass_count()):
                with session.begin_list(index) as commands, commands.sample(0):
                    function()
        # A read gives up after some seconds, and the work may take longer.
        record(queue, timing=False, sleep=True).wait(None)
        return session.read(0)
