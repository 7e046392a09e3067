"""How soon does `hf-lowres train` take its first step on two million pairs, and does its memory then grow?

python benchmarks/scale.py DATA_DIR [LINES [STEPS]]
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil
from reading import write_pairs


def main():
    with tempfile.TemporaryDirectory() as name:
        write_pairs(Path(sys.argv[1]), folder := Path(name), int(sys.argv[2]) if sys.argv[2:] else 2_222_222)
        steps, started = int(sys.argv[3]) if sys.argv[3:] else 60, time.monotonic()
        from hf_lowres.cli import main as command
        from hf_lowres.trainers.progress import Progress

        def report(self, args, state, control, **_):
            if state.global_step in (1, steps // 2, steps):
                memory = psutil.Process().memory_info()
                held = (memory.rss - memory.shared) / 2**20
                print(f"Step {state.global_step}: {time.monotonic() - started:.0f} s, {held:,.0f} MB", flush=True)
            if state.global_step == steps:
                sys.exit()

        Progress.on_step_end = report
        files = [str(folder / name) for name in ("all.es", "all.en")]
        command(
            [
                "train",
                *files,
                "--source-lang",
                "es",
                "--target-lang",
                "en",
                "--output-dir",
                f"{name}/m",
                "--batch-tokens",
                "1000",
            ]
        )


if __name__ == "__main__":
    main()
