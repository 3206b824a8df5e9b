"""Prints the rows of every benchmark module, or of those named, as a Markdown table."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"
os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names = [name for name in found if name not in ("__main__", "by_hand", "fixtures", "harness")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", metavar="module", help=", ".join(names))
    chosen = parser.parse_args().modules or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no module {sorted(unknown)}; choose from {names}")
    print("| Work | Ours | Peer | Result |\n|---|---|---|---|")
    for name in chosen:
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            print(row, flush=True)


if __name__ == "__main__":
    main()
