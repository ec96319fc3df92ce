"""The stored results as Markdown tables: the targets, then the times behind them."""

import json
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.targets import TARGETS, Result, Stored, Target, best_dice, process_seconds, rounds, step_ms, welch

NOT_MEASURED = "not measured"
CONTENDERS = {"plain": "plain", "monai": "off the shelf", "nnunet": "nnU-Net", "lightseg": "lightseg"}
SHOWN_VERSIONS = ("python", "torch", "triton", "monai")

Row = Sequence[str]


def load(folder: Path) -> Stored:
    """Files `training*.json` are merged, the latest measurement of each row winning. Others are `SCRIPT[-*].json`."""
    files = {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("[!.]*.json"))}
    rows = [row for stem, content in files.items() if stem.startswith("training") for row in content.items()]
    scripts = {
        f"{stem.partition('-')[0]}-{'cpu' if content['device'] in ('cpu', content.get('cpu')) else 'gpu'}": content
        for stem, content in files.items()
        if not stem.startswith("training")
    }
    return scripts | dict(sorted(rows, key=lambda row: row[1]["finished"]))


def report(folder: Path) -> str:
    stored = load(folder)
    races = {name: result for name, result in stored.items() if "/" in name and "job" not in result["contenders"]}
    failures = [
        f"- {name}, {kind}: {NOT_MEASURED} ({found['error']})"
        for name, result in stored.items()
        for kind, found in result.get("contenders", {}).items()
        if "error" in found
    ]
    parts = [
        _table(
            "Targets. In brackets: the range over rounds, networks or shapes.",
            ["Work", "Target", "Measured", "Met", "Hardware and versions"],
            (_target_row(target, stored) for target in TARGETS),
        ),
        _table(
            "Steady state: an epoch's time, with its validation in 2D, over its steps. Set-up runs from the start of "
            "the process through compiling and one epoch; all contenders set up at once, which lengthens it.",
            ["Row", "Data", "Contender", "ms a step", "Over lightseg's", "Set-up s (overlapped)"],
            (row for name, result in races.items() if not result["alone"] for row in _steady_rows(name, result)),
        ),
        _table(
            "Whole process: from its start and the image files to the end of the last epoch, one process at a time. "
            "Each compiles as for a whole run, from warm caches if the steady-state row ran before.",
            ["Row", "Seeds × epochs", "Contender", "Seconds", "Of which set-up", "Over lightseg's"],
            (row for name, result in races.items() if result["alone"] for row in _whole_rows(name, result)),
        ),
        _table(
            "Learning: the best mean validation Dice of whole runs, ± its standard deviation over seeds. "
            "The difference has Welch's 95% interval.",
            ["Row", "Data", "Plain", "lightseg", "Difference"],
            (
                _learning_row(name, result)
                for name, result in races.items()
                if "learning" in name and len(_finished(result)) == 2
            ),
        ),
        *(
            _table(
                f"A training step of each network, not compiled, with its quartiles. {_machine(result)}.",
                ["Network", "Input", "ms", "MB"],
                (_step_row(network, row) for network, row in result["networks"].items()),
            )
            for name, result in stored.items()
            if name.startswith("steps")
        ),
        "\n".join(failures),
    ]
    return "\n\n".join(filter(None, parts))


def _target_row(target: Target, stored: Stored) -> Row:
    try:
        value, spread, result = target.read(stored)
    except LookupError:
        return target.work, target.wording, NOT_MEASURED, "", ""
    met = "yes" if target.at_least <= value <= target.at_most else "no"
    return target.work, target.wording, _figure(value, spread, target.unit), met, _machine(result)


def _steady_rows(name: str, result: Result) -> Iterator[Row]:
    times = {kind: step_ms(result, kind) for kind in _finished(result)}
    medians = {kind: statistics.median(values) for kind, values in times.items()}
    data = _data(result)
    for kind, median in medians.items():
        set_up = _number(result["contenders"][kind]["set_up_s"])
        yield name, data, _title(result, kind), _figure(median, times[kind]), _ratio(medians, kind), set_up


def _whole_rows(name: str, result: Result) -> Iterator[Row]:
    seconds = {kind: process_seconds(result, kind) for kind in _finished(result)}
    for kind, whole in seconds.items():
        length, set_up = f"{result['seeds']} × {result['epochs']}", _number(result["contenders"][kind]["set_up_s"])
        yield name, length, _title(result, kind), _number(whole), set_up, _ratio(seconds, kind)


def _learning_row(name: str, result: Result) -> Row:
    plain, ours = (best_dice(result, kind) for kind in ("plain", "lightseg"))
    low, high = welch(result).confidence_interval()
    scores = (f"{statistics.mean(dice):.2f} ± {statistics.stdev(dice):.2f}" for dice in (plain, ours))
    return name, _data(result), *scores, f"{(low + high) / 2:+.2f} ({low:+.2f} to {high:+.2f})"


def _data(result: Result) -> str:
    return f"{result['cases'][0]} {result['data']}, {_sides(result['input'])}"


def _step_row(network: str, row: Result) -> Row:
    if "error" in row:
        return network, _sides(row["input"]), f"{NOT_MEASURED} ({row['error']})", ""
    timing, memory = row["step_ms"], _number(row["memory_mb"]) if row["memory_mb"] else ""
    return network, _sides(row["input"]), _figure(timing["median"], (timing["low"], timing["high"])), memory


def _finished(result: Result) -> list[str]:
    return [kind for kind, found in result["contenders"].items() if "error" not in found]


def _title(result: Result, kind: str) -> str:
    """With what it really used, after any fallback."""
    facts = rounds(result, kind)[-1]
    used = [key for key in ("bf16", "compiled", "graphed") if facts.get(key)]
    used += [f"{key.replace('_', ' ')} {facts[key]}" for key in ("accumulate", "side_by_side") if facts.get(key, 1) > 1]
    used += [facts["nnunetv2"]] if "nnunetv2" in facts else []
    return f"{CONTENDERS[kind]} ({', '.join(used)})" if used else CONTENDERS[kind]


def _machine(result: Result) -> str:
    versions = result.get("versions", result)
    shown = (f"{name} {versions[name]}" for name in SHOWN_VERSIONS if isinstance(versions.get(name), str))
    cores = f", {result['cores']} CPU cores" if "cores" in result else ""
    return f"{result['device']}{cores}; {', '.join(shown)}"


def _ratio(times: dict[str, float], kind: str) -> str:
    return f"{_number(times[kind] / times['lightseg'])}×" if "lightseg" in times and kind != "lightseg" else ""


def _figure(value: float, spread: Sequence[float], unit: str = "") -> str:
    return _number(value) + unit + (f" ({_number(min(spread))}–{_number(max(spread))})" if len(spread) > 1 else "")


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _sides(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def _table(caption: str, header: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([caption, "", *lines]) if len(lines) > 2 else ""
