"""A folder of images to a folder of masks, ours beside a MONAI pipeline with the same weights.

    python -m benchmarks.predict [--json FILE] [--weights FILE --images FOLDER]

By default the pictures are generated and the weights fresh. The peer loads ahead in threads or in lasting worker
processes, whichever is faster, runs batches channels-last (in float16 on a GPU), and saves in threads with the same
light compression as ours. Rounds alternate, after one to warm up; in them the peer shares our setting of
the memory allocator, which in the whole-process figure it lacks.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

import lightseg
from benchmarks.setting import setting
from lightseg.atomic import write_text
from lightseg.data.cache import Preprocessing
from lightseg.evaluation.device import cpu_threads, default_device
from lightseg.evaluation.inference import MEAN, STD, to_input
from lightseg.evaluation.rebuild import rebuild
from lightseg.evaluation.weights import save_weights
from lightseg.study.networks import resolve_network
from lightseg.study.storage import cores

SIZE = (256, 256)
PEER_BATCH = {"cpu": 1, "cuda": 16}  # on a CPU, larger batches are slower
Pipeline = Callable[[Path], object]  # takes the folder to write


def monai_pipeline(weights: Path, images: Path, device: torch.device, processes: bool) -> Pipeline:
    from monai import data, transforms

    model, description = rebuild(weights)
    model.to(device, memory_format=torch.channels_last)
    load = transforms.LoadImage(data.PILReader(reverse_indexing=False), ensure_channel_first=True)
    prepare = transforms.Compose(
        [transforms.Resize(description.size, mode="area"), transforms.NormalizeIntensity(255 * MEAN, 255 * STD)]
    )

    def read(path: Path) -> tuple[torch.Tensor, str, str]:
        image = load(path)
        return prepare(image).as_tensor(), path.stem, json.dumps(image.shape[1:])

    def save(mask: np.ndarray, path: Path) -> None:
        writer = data.PILWriter(np.uint8, scale=None)
        writer.set_data_array(mask, channel_dim=None)
        writer.write(path, compress_level=1, reverse_indexing=False)

    files, batch = data.Dataset(sorted(images.iterdir()), read), PEER_BATCH[device.type]
    # On a CPU the loaders and the network share the cores; more threads than cores slow PyTorch badly.
    loaders = max(cores() - 1 if device.type == "cuda" else cores() // 2, 1)
    if processes:
        loader = data.DataLoader(files, loaders, batch_size=batch, persistent_workers=True)
    else:
        loader = data.ThreadDataLoader(files, 4, batch_size=batch, num_workers=loaders, use_thread_workers=True)

    @cpu_threads(max(cores() - loaders, 1))
    def run(out: Path) -> None:
        saving, gpu = [], device.type == "cuda"
        out.mkdir()
        with ThreadPoolExecutor(cores()) as pool, torch.inference_mode(), torch.autocast(device.type, enabled=gpu):
            for inputs, names, shapes in loader:
                logits = model(inputs.to(device, memory_format=torch.channels_last)).float()
                for margin, name, shape in zip(logits[:, 1] - logits[:, 0], names, shapes, strict=True):
                    mask = F.interpolate(margin[None, None], json.loads(shape), mode="bilinear")[0, 0] > 0
                    saving.append(pool.submit(save, (mask.byte() * 255).cpu().numpy(), out / f"{name}.png"))
        for saved in saving:
            saved.result()

    return run


def write_fresh_weights(path: Path, name: str, images: Path) -> None:
    """Batch norms take their statistics from the images, so that the masks are neither empty nor full."""
    torch.manual_seed(0)
    model = lightseg.create_model(name, size=SIZE)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    sample = [np.asarray(Image.open(file).convert("RGB").resize(SIZE)) for file in sorted(images.iterdir())[:4]]
    with torch.no_grad():
        model(to_input(torch.from_numpy(np.stack(sample)).permute(0, 3, 1, 2)))
    names = {"classes": ("background", "lesion"), "regions": {"lesion": (1,)}, "values": (0, 255)}
    data = Preprocessing(axes=2, channels=3, size=SIZE, **names)
    save_weights(path, model, resolve_network(name), data, SIZE, "softmax", "fresh")


def write_pictures(folder: Path, count: int) -> Path:
    from benchmarks.training.files import write_picture

    for kind in "images", "masks":
        (folder / kind).mkdir()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda seed: write_picture(folder, f"{seed:05}", np.random.default_rng(seed)), range(count)))
    return folder / "images"


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return round(time.perf_counter() - start, 4)


def agreement(ours: Path, theirs: Path) -> float:
    """The share of equal pixels. It is below 1 because the two shrink images by different filters."""
    pairs = ([np.asarray(Image.open(one / file.name)) > 0 for one in (ours, theirs)] for file in ours.iterdir())
    return statistics.fmean(np.mean(first == second) for first, second in pairs)


def race(weights: Path, images: Path, device: torch.device, rounds: int, scratch: Path) -> dict[str, Any]:
    pipelines = {
        kind: monai_pipeline(weights, images, device, kind == "processes") for kind in ("processes", "threads")
    }
    pipelines["lightseg"] = partial(lightseg.load(weights, device).predict_files, images)
    seconds: dict[str, list[float]] = {kind: [] for kind in pipelines}
    for number in range(rounds + 1):
        for kind, pipeline in pipelines.items():
            taken = seconds_of(partial(pipeline, scratch / f"{kind}-{number}"))
            seconds[kind] += [taken] if number else []
    best = min(("processes", "threads"), key=lambda kind: statistics.median(seconds[kind]))
    given = ["--device", device.type, "--out"]
    commands = {
        "monai": ["benchmarks.predict", "--weights", weights, "--images", images, "--peer", best, *given],
        "lightseg": ["lightseg", "predict", weights, images, *given],
    }
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, cwd=Path(__file__).parents[1])
    return {
        "images": len(list(images.iterdir())),
        "seconds": seconds,
        "peer": best,
        "speedups": [theirs / ours for theirs, ours in zip(seconds[best], seconds["lightseg"], strict=True)],
        "process_seconds": {
            kind: seconds_of(partial(run, [sys.executable, "-m", *words, scratch / kind]))
            for kind, words in commands.items()
        },
        "agreement": agreement(scratch / "lightseg", scratch / "monai"),
    }


def show(result: dict[str, Any]) -> None:
    print(
        f"{result['device']}, {result['cores']} cores; {result['network']}; {result['images']} {result['data']} images"
    )
    for kind, seconds in result["seconds"].items():
        each = [1000 * value / result["images"] for value in seconds]
        title = kind if kind == "lightseg" else f"MONAI with {kind}"
        print(f"{title}: {statistics.median(each):.2f} ms an image ({min(each):.2f} to {max(each):.2f})")
    ratios, whole = result["speedups"], result["process_seconds"]
    print(f"Ratio to the faster MONAI: {statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})")
    print(f"Whole process: lightseg {whole['lightseg']:.1f} s, MONAI {whole['monai']:.1f} s")
    print(f"The masks agree on {result['agreement']:.1%} of their pixels.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="also store the results")
    add("--device", choices=("cpu", "cuda"), default=default_device().type)
    add("--network", default="simpleunet-16")
    add("--weights", type=Path, help="of a 2D network with two classes, in place of fresh ones")
    add("--images", type=Path, help="a folder of RGB pictures, in place of generated ones")
    add("--count", type=int, help="of generated pictures; default: 200 on a CPU, 1000 on a GPU")
    add("--rounds", type=int, default=3)
    add("--peer", choices=("processes", "threads"), help="only run this MONAI pipeline, once")
    add("--out", type=Path, help="where --peer writes")
    arguments = parser.parse_args()
    device = torch.device(arguments.device)
    os.environ["OMP_NUM_THREADS"] = str(cores())  # for the whole processes
    torch.set_num_threads(cores())
    if arguments.peer:
        monai_pipeline(arguments.weights, arguments.images, device, arguments.peer == "processes")(arguments.out)
        return
    with tempfile.TemporaryDirectory(prefix="lightseg-benchmark-") as folder:
        scratch = Path(folder)
        images = arguments.images or write_pictures(scratch, arguments.count or (200 if device.type == "cpu" else 1000))
        weights = arguments.weights or scratch / "fresh.safetensors"
        if not arguments.weights:
            write_fresh_weights(weights, arguments.network, images)
        result = race(weights.resolve(), images.resolve(), device, arguments.rounds, scratch)
        network = rebuild(weights).description.network.name
    result |= setting(device.type) | {"network": network, "data": "given" if arguments.images else "generated"}
    if arguments.json:
        write_text(arguments.json, json.dumps(result, indent=1))
    show(result)


if __name__ == "__main__":
    main()
