"""For each outside kernel: its problem, its program's default, and its right answer in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]


@dataclass
class Outside:
    name: str
    case: Json
    defaults: dict[str, int]
    expected: Callable[[Arrays], Arrays]


def clblast(size: int, parameters: dict[str, int]) -> Outside:
    alpha, beta = 1.5, 0.5

    def expected(saved: Arrays) -> Arrays:
        # With GEMMK 1 the kernel takes a transposed, and swaps the roles of a and b.
        a, b = saved["a"], saved["b"]
        return {"c.out": alpha * (a @ b if parameters["GEMMK"] else b.T @ a) + beta * saved["c"]}

    tensors = {name: [size, size] for name in "abc"}
    case = {"tensors": tensors, "attrs": {"alpha": alpha, "beta": beta}}
    return Outside("clblast", case, parameters, expected)


def darktable(height: int, width: int, side: int) -> Outside:
    def expected(saved: Arrays) -> Arrays:
        x = saved["x"]
        padded = np.pad(x, [(side // 2, side // 2)] * 2 + [(0, 0)], "edge")
        y = np.zeros_like(x)
        for (row, column), weight in np.ndenumerate(saved["weights"]):
            y += weight * padded[row : row + height, column : column + width]
        y[..., 3] = x[..., 3]
        return {"y": y}

    case = {"tensors": {"x": [height, width, 4], "weights": [side, side]}}
    return Outside("darktable", case, {}, expected)


def rings(side: int, bins: int) -> Arrays:
    """A square detector with the beam off its centre. Each pixel is split between two rings."""
    rows, columns = np.indices((side, side))
    radius = np.hypot(rows - 0.4 * side, columns - 0.55 * side).ravel()
    place = radius / radius.max() * (bins - 1.001)
    inner = place.astype(np.int32)
    ring = np.stack([inner, inner + 1], axis=1).ravel()
    share = np.stack([1 - (place - inner), place - inner], axis=1).ravel()
    order = np.argsort(ring, kind="stable")
    return {
        "weights": share[order].astype(np.float32),
        "columns": (order // 2).astype(np.int32),
        "starts": np.searchsorted(ring[order], np.arange(bins + 1)).astype(np.int32),
    }


def pyfai(side: int, bins: int, group: int, folder: Path) -> Outside:
    def expected(saved: Arrays) -> Arrays:
        ring = np.repeat(np.arange(bins), np.diff(saved["starts"]).astype(int))
        terms = saved["weights"] * saved["image"][saved["columns"].astype(int)]
        sums, counts = np.bincount(ring, terms, bins), np.bincount(ring, saved["weights"], bins)
        return {"sums": sums, "counts": counts, "means": sums / counts}

    tensors: Json = {"image": [side * side], "sums": [bins]}
    for name, array in rings(side, bins).items():
        np.save(folder / f"{name}.npy", array)
        tensors[name] = {"shape": array.shape, "file": f"{name}.npy"}
    return Outside("pyfai", {"tensors": tensors}, {"WORKGROUP_SIZE": group}, expected)


def for_device(device: Json, folder: Path) -> list[Outside]:
    """pyFAI's work-group is the driver's preferred multiple: 8 on PoCL, and 32 on NVIDIA."""
    if device["is_cpu"]:
        return [clblast(512, device["xgemm"]), darktable(480, 720, 7), pyfai(1024, 1000, 8, folder)]
    return [clblast(4096, device["xgemm"]), darktable(2160, 3840, 7), pyfai(2048, 2000, 32, folder)]
