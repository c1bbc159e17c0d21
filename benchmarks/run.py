"""Rerun all speed comparisons or all calibrations: python benchmarks/run.py speed|calibrate"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kind", choices=["speed", "calibrate"])
single_thread_environment = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
kind = parser.parse_args().kind
benchmark_directory = Path(__file__).resolve().parent
jobs = {script.name: [script] for script in sorted(benchmark_directory.glob(f"{kind}_*.py"))}
if kind == "calibrate":
    jobs["the long tests"] = ["-m", "pytest", "-n", "auto", "-m", "long"]
failed = []
for name, arguments in jobs.items():
    print(f"\n== {name}, at {time.strftime('%X')}", flush=True)
    command = [sys.executable, *arguments]
    if subprocess.run(
        command, env=os.environ | single_thread_environment, cwd=benchmark_directory.parent
    ).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
