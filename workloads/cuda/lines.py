"""Sets gputime's lines beside torch.profiler's, on GPT-2 with a stray `.item()` in its loop.

torch.profiler knows which Python function was running, and not its line, so both are summed by the
innermost function of this folder or of Transformers. Kernels of the backward pass are kept apart.
"""

import argparse
import ast
import json
import linecache
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve()
OWN = "/transformers/"
BACKWARD = "backward()"
PROFILED_STEPS = 5
FUNCTIONS_SHOWN = 8

Times = dict[str, float]


def run_steps(name: str, seconds: float, trace: str | None) -> None:
    import gpt2
    from torch.profiler import ProfilerActivity, profile

    workload = gpt2.Eager("cuda") if name == "eager" else gpt2.Training("cuda")

    def step() -> None:
        first = workload.launch()[0].flatten()[0]
        first.item()

    start = time.monotonic()
    while time.monotonic() - start < seconds:
        step()
    if trace:
        activities = [ProfilerActivity.CPU, ProfilerActivity.CUDA]
        with profile(activities=activities, with_stack=True) as profiler:
            for _ in range(PROFILED_STEPS):
                step()
        profiler.export_chrome_trace(trace)
    print(f"ended {time.time()}")


@cache
def functions_in(path: str) -> list[tuple[range, str]]:
    """The lines and the name of each function, the outer before the inner."""
    found = []

    def visit(node: ast.AST, prefix: str) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.ClassDef):
                first = min(part.lineno for part in [child, *child.decorator_list])
                found.append((range(first, (child.end_lineno or first) + 1), prefix + child.name))
                visit(child, f"{prefix}{child.name}.")
            else:
                visit(child, prefix)

    visit(ast.parse(Path(path).read_text()), "")
    return found


def function_at(path: str, line: int) -> str:
    names = [name for lines, name in functions_in(path) if line in lines]
    return f"{Path(path).name} {names[-1] if names else ''}"


def by_gputime(report: dict[str, Any]) -> Times:
    times: Times = defaultdict(float)
    for row in report["rows"]:
        path, _, line = row["line"].rpartition(":")
        if not path.endswith(".py"):
            name = row["line"]
        elif ".backward(" in linecache.getline(path, int(line)):
            name = BACKWARD
        else:
            name = function_at(path, int(line))
        times[name] += row.get("total_ns", 0)
    return times


@cache
def own_function(event_name: str) -> str | None:
    """torch.profiler cuts the folders of `sys.path` from its paths."""
    if match := re.match(r"(.*\.py)\((\d+)\): ", event_name):
        for path in (Path(folder, match[1]).resolve() for folder in sys.path):
            if path.exists() and (OWN in str(path) or path.parent == HERE.parent):
                return function_at(str(path), int(match[2]))
    return None


def by_torch(events: list[dict[str, Any]]) -> Times:
    def of(*categories: str) -> list[dict[str, Any]]:
        return [event for event in events if event.get("cat") in categories]

    calls = {call["args"]["correlation"]: call for call in of("cuda_runtime", "cuda_driver")}
    frames = [frame for frame in of("python_function") if own_function(frame["name"])]
    times: Times = defaultdict(float)
    for work in of("kernel", "gpu_memcpy", "gpu_memset"):
        call = calls[work["args"]["correlation"]]
        ours = (frame for frame in frames if frame["tid"] == call["tid"])
        running = [it for it in ours if it["ts"] <= call["ts"] <= it["ts"] + it["dur"]]
        innermost = min(running, key=lambda frame: frame["dur"], default=None)
        times[innermost and own_function(innermost["name"]) or BACKWARD] += work["dur"]
    return times


def compare(name: str, gputime: str, seconds: float, folder: Path) -> None:
    def output(*words: str | Path) -> str:
        return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout

    trace, events = folder / f"{name}.gputime", folder / f"{name}.json"
    steps = [sys.executable, str(HERE), name, "--steps-only"]
    output(*steps, "--seconds", "1", "--torch-trace", events)
    ended = output(gputime, "record", "-o", trace, "--", *steps, "--seconds", str(seconds))
    print(
        f"\n{name}: record ended {time.time() - float(ended.split()[-1]):.2f} s after the last step"
    )

    # The first seconds hold the model's set-up, which torch.profiler does not see.
    as_json = [gputime, "report", str(trace), "--format", "json"]
    steady = json.loads(output(*as_json))["duration_ns"] / 1e9 - 0.8 * seconds
    report = json.loads(output(*as_json, "--by", "line", "--own", OWN, "--from", str(steady)))
    both = [by_gputime(report), by_torch(json.loads(events.read_text())["traceEvents"])]
    ours, theirs = ({key: ns / sum(it.values()) for key, ns in it.items()} for it in both)
    print("gputime  torch.profiler  function")
    for key in sorted(ours | theirs, key=lambda key: -theirs.get(key, 0))[:FUNCTIONS_SHOWN]:
        print(f"{ours.get(key, 0):7.1%}  {theirs.get(key, 0):14.1%}  {key}")
    apart = sum(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours | theirs) / 2
    print(f"{apart:.1%} of the time is placed differently")

    worst = report["waits"][0]
    path, line = worst["line"].rsplit(":", 1)
    text = linecache.getline(path, int(line)).strip()
    print(f"worst wait: {Path(path).name}:{line} `{text}`, about {worst['count']} calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["eager", "train"])
    parser.add_argument("--gputime", default="gputime")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--keep", type=Path, help="leave the traces in this folder")
    parser.add_argument("--steps-only", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--torch-trace", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.steps_only:
        run_steps(args.workload, args.seconds, args.torch_trace)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(args.workload, args.gputime, args.seconds, args.keep or Path(scratch))


if __name__ == "__main__":
    main()
