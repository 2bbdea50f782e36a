import ast

from reference import ROOT

LAYERS = ["basics", "markets", "inference", "envs", "wrappers", "agents", "experiments", "sb3", "cli"]


def test_imports_run_one_way():
    edges = set()
    for path in (ROOT / "brokerage_gym").rglob("*.py"):
        layer = path.relative_to(ROOT / "brokerage_gym").with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("brokerage_gym"):
                edges.add((layer, node.module.split(".")[1]))
    assert {layer for layer, _ in edges} == {*LAYERS, "__init__", "__main__"}
    upward = {(a, b) for a, b in edges if a in LAYERS and LAYERS.index(b) > LAYERS.index(a)}
    assert not upward
