"""The graphs that a benchmark's server loads: the shipped supervisor and `supervisor_nested`, on stand-in tools."""

import os
from contextlib import ExitStack
from pathlib import Path

from benchmarks.peers import workload
from benchmarks.peers.rivals import Rivals, modelled
from benchmarks.peers.stand_ins import StandIns
from graphs.supervisor import graph, team

_for_good = ExitStack()
_tools = StandIns(workload.Workload(workload.load(Path(os.environ["BENCHMARK_WORKLOAD"]))))
_tools.scale = float(os.environ["BENCHMARK_SCALE"])
_for_good.enter_context(_tools.installed(team))

staffroom = graph
supervisor_nested = Rivals(team, modelled(f"{os.environ['BENCHMARK_MODEL']}/supervisor_nested")).supervisor_nested()
