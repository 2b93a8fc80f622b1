import ast
from graphlib import TopologicalSorter
from pathlib import Path

from graphs import supervisor

ROOT = Path(__file__).parents[2]


def imports():
    """Each of our modules with every name that it imports, inside functions too."""
    found = {}
    for path in (path for top in ("staffroom", "tools", "graphs") for path in (ROOT / top).rglob("*.py")):
        names = found[".".join(path.relative_to(ROOT).with_suffix("").parts)] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
    return found


def test_no_import_runs_in_a_cycle():
    modules = imports()
    assert (
        len(list(TopologicalSorter({name: used & modules.keys() for name, used in modules.items()}).static_order()))
        > 100
    )


def test_the_engine_knows_no_domain_and_one_file_of_it_reaches_into_libraries():
    engine = {name: used for name, used in imports().items() if name.startswith("staffroom.engine")}
    assert not [one for used in engine.values() for one in used if one.startswith(("staffroom.services", "tools"))]
    reaching = {name for name, used in engine.items() for one in used if one.startswith("lang") and "._" in one}
    reaching |= {name for name, used in engine.items() if "langgraph_supervisor" in used}
    assert reaching == {"staffroom.engine.graph"}


def test_xray_shows_the_turn_beside_every_team_and_agent():
    nodes = set(supervisor.graph.get_graph(xray=True).nodes)
    assert {"intake", "plan", "schedule", "answer", "approval"} <= nodes
    assert {f"assistant:{name}" for name in ("plan", "schedule", "answer", "email_agent:model")} <= nodes
    assert not [name for name in nodes if name.endswith("supervisor")]
