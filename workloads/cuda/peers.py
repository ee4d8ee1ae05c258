"""The other profilers that are switched on from inside the program."""

import json
from pathlib import Path
from typing import Any


class Peer:
    """No profiler."""

    def between_blocks(self, worked_seconds: float) -> None:
        """Does what must be kept out of the timing."""

    def finish(self) -> int:
        """Stops, and returns the number of kernels seen."""
        return 0


class TorchProfiler(Peer):
    """At its cheapest: GPU activity only, and the cost of stopping is not counted."""

    # It stops collecting when its buffers are full, and would then look cheap.
    RESTART_SECONDS = 2.0

    def __init__(self) -> None:
        self.kernels = 0
        self.start()

    def start(self) -> None:
        self.seconds = 0.0
        self.profile = self.new_profile()
        self.profile.start()

    def new_profile(self) -> Any:
        from torch.profiler import ProfilerActivity, profile

        return profile(activities=[ProfilerActivity.CUDA])

    def between_blocks(self, worked_seconds: float) -> None:
        self.seconds += worked_seconds
        if self.seconds > self.RESTART_SECONDS:
            self.finish()
            self.start()

    def finish(self) -> int:
        from torch.autograd import DeviceType

        self.profile.stop()
        # The public `events()` takes a hundred times as long.
        self.kernels += sum(
            event.device_type() == DeviceType.CUDA
            and not event.name().startswith(("Memcpy", "Memset"))
            for event in self.profile.profiler.kineto_results.events()
        )
        return self.kernels


class TorchStacks(TorchProfiler):
    """Stacks need the CPU's activity too."""

    # Stopping takes many times as long as the work, and nothing is gained by doing it often.
    RESTART_SECONDS = 5.0

    def new_profile(self) -> Any:
        from torch.profiler import ProfilerActivity, profile

        return profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], with_stack=True)


class Proton(Peer):
    def __init__(self) -> None:
        import triton.profiler

        self.proton = triton.profiler
        self.proton.start("proton", backend="cupti")

    def finish(self) -> int:
        def kernels(node: dict[str, Any]) -> int:
            return int(node["metrics"].get("count", 0)) + sum(map(kernels, node["children"]))

        self.proton.finalize()
        return kernels(json.loads(Path("proton.hatchet").read_text())[0])


PEERS: dict[str, type[Peer]] = {
    "none": Peer,
    "torch-profiler": TorchProfiler,
    "torch-stacks": TorchStacks,
    "proton": Proton,
}
