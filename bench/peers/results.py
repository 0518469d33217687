"""The results of one run, saved as they arrive so that a failure loses little."""

import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

from cases import Case, Json, dense_twin

SAVING_SECONDS = 1  # with hundreds of cases, a save takes longer than a timing


class Results:
    def __init__(self, path: Path | None, device: str, cases: list[Case]) -> None:
        self.path = path
        self.lock = threading.Lock()
        self.saved_at = 0.0
        self.records: dict[str, Json] = {
            case.name: {
                "name": case.name,
                "op": case.op,
                "dtype": case.dtype,
                "workload": Path(case.workload).stem,
                "tags": case.tags,
                "dense_twin": twin.name if (twin := dense_twin(case, cases)) else None,
                "timings": {},
            }
            for case in cases
        }
        self.document: Json = {"device": device, "trials": 0, "source_builds": 0}
        self.document["cases"] = list(self.records.values())

    def save(self) -> None:
        if self.path:
            partial = self.path.with_name(self.path.name + ".part")
            partial.write_text(json.dumps(self.document, indent=1) + "\n")
            partial.replace(self.path)
        self.saved_at = time.monotonic()

    def save_now_and_then(self) -> None:
        if time.monotonic() > self.saved_at + SAVING_SECONDS:
            self.save()

    def note(self, **facts: object) -> None:
        with self.lock:
            self.document.update(facts)
            self.save()

    def add_timings(self, name: str, timings: dict[str, Json]) -> None:
        with self.lock:
            self.records[name]["timings"].update(timings)
            self.save_now_and_then()

    def add_check(self, name: str, check: Json) -> None:
        with self.lock:
            self.records[name]["check"] = check
            self.save_now_and_then()

    def add_bench(self, document: Json, column_of: Callable[[str | None], str]) -> None:
        """Takes tune-bench's JSON. `column_of` names the column for each of its choices."""
        with self.lock:
            for record in document["cases"] + document["failures"]:
                if record["name"] in self.records:
                    self.records[record["name"]]["timings"][column_of(record["choice"])] = record
            if column_of(None) == "hone":
                self.document["trials"] += document.get("trials", 0)
                self.document["source_builds"] += document.get("source_builds", 0)
            self.save()
