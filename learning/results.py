"""The measured results, in results.json: by trial, then by arm, then by seed."""

import json
import re
from pathlib import Path
from typing import Any

from sensorgym._base.safe_writes import replacing

PATH = Path(__file__).with_name("results.json")


def load() -> dict[str, Any]:
    return json.loads(PATH.read_text("utf-8")) if PATH.exists() else {}


def record(trial: str, arm: str, seed: int, result: dict[str, Any]) -> None:
    """Print one run's result and save it, in place of that run's last one."""
    shown = {key: value for key, value in result.items() if key != "curve"}
    print(f"{trial}, {arm}, seed {seed}: {shown}", flush=True)
    everything = load()
    everything.setdefault(trial, {}).setdefault(arm, {})[str(seed)] = result
    text = re.sub(r"\n {4,}|\n {3}(?=})", "", json.dumps(everything, indent=1))  # a line a run
    with replacing(PATH) as file:
        file.write(f"{text}\n".encode())
