"""One contender in a process of its own, which sets up, and then trains a round whenever it is asked to."""

import multiprocessing
import os
import pkgutil
import signal
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.training.work import Work

TRAINERS = {
    "plain": "benchmarks.training.plain:Plain",
    "monai": "benchmarks.training.monai_fast:MonaiFast",
    "nnunet": "benchmarks.training.nnunet:NnUNet",
    "lightseg": "benchmarks.training.ours:Ours",
    "job": "benchmarks.training.job:Job",
}
CPU_CORES = 2
COMPILER_PROCESSES = 4  # each, while all contenders compile at once


class Contender:
    """`result` has `set_up_s`, from the start of the process through the warm-up, and `rounds`; or an `error`."""

    def __init__(self, work: Work, kind: str) -> None:
        self.work, self.kind = work, kind
        self.result: dict[str, Any] = {"rounds": []}
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, kind, theirs, time.monotonic()))
        self._process.start()
        assert self._process.pid
        self._group = self._process.pid

    def wait_until_ready(self, deadline: float) -> None:
        self.result |= self._receive(deadline)

    def run_round(self, deadline: float) -> None:
        if "error" not in self.result:
            with suppress(OSError):  # its death is noticed below
                self._pipe.send("go")
            if answer := self._receive(deadline):
                self.result["rounds"].append(answer)

    def stop(self) -> None:
        """With its loaders and compilers."""
        if not self._pipe.closed:
            self._pipe.close()
            with suppress(ProcessLookupError):
                os.killpg(self._group, signal.SIGKILL)
            self._process.kill()
            self._process.join()

    def _receive(self, deadline: float) -> dict[str, Any]:
        # Its loaders inherit the pipe, so a crash does not always close it.
        while not self._pipe.poll(0.2) and self._process.is_alive() and time.monotonic() < deadline:
            pass
        answer = {"error": "it ran out of time" if self._process.is_alive() else "its process died"}
        with suppress(EOFError, OSError):
            answer = self._pipe.recv() if self._pipe.poll() else answer
        if "error" not in answer:
            return answer
        self.result |= answer
        self.stop()
        return {}


def _serve(work: Work, kind: str, pipe: Connection, started: float) -> None:
    os.setsid()
    try:
        _use_cores(work)
        import torch

        trainer = pkgutil.resolve_name(TRAINERS[kind])(work)
        if not work.alone:
            trainer.train(1)
            torch.cuda.empty_cache()
        pipe.send({"set_up_s": time.monotonic() - started})
        while pipe.recv():
            start = time.perf_counter()
            steps = trainer.train(work.epochs)  # ends by reading a score, so the device has finished
            pipe.send({"seconds": time.perf_counter() - start, "steps": steps} | trainer.facts)
    except EOFError:
        pass
    except Exception as error:
        print(f"{work.name}, {kind}:\n{traceback.format_exc()}", flush=True)
        pipe.send({"error": f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"})
    finally:
        os.killpg(0, signal.SIGKILL)


def _use_cores(work: Work) -> None:
    if work.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CPU_CORES])
    cores = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    if not work.alone:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(min(cores, COMPILER_PROCESSES)))
