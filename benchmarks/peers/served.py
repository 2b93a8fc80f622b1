"""The graphs that a benchmark's server loads: each of `BENCHMARK_SYSTEMS`, under its own name, on stand-in tools."""

import os
from contextlib import ExitStack
from pathlib import Path

from benchmarks.peers import workload
from benchmarks.peers.rivals import Rivals, modelled
from benchmarks.peers.stand_ins import StandIns
from benchmarks.shipped import graph, team

_for_good = ExitStack()
_tools = StandIns(workload.Workload(workload.load(Path(os.environ["BENCHMARK_WORKLOAD"]))))
_tools.scale = float(os.environ["BENCHMARK_SCALE"])
_for_good.enter_context(_tools.installed(team))

staffroom = graph
for _name in set(os.environ["BENCHMARK_SYSTEMS"].split()) - {"staffroom"}:
    _model = modelled(f"{os.environ['BENCHMARK_MODEL']}/{_name}")
    globals()[_name] = getattr(Rivals(team, _model, os.environ["BENCHMARK_FIRST_AGENT"]), _name)()
