import ast

from reference import ROOT

PACKAGE = ROOT / "brokerage_gym"
LAYERS = ["basics", "markets", "game", "agents", "envs", "wrappers", "loading", "evaluation", "reports"]
LAYERS += ["experiments", "sb3", "cli"]


def imported_layers(path):
    """The layers that a file imports, in any way of writing an import."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = [node.module] if getattr(node, "module", None) else []
            package = path.relative_to(ROOT).parts[: -node.level] if getattr(node, "level", 0) else ()
            for alias in node.names:
                top, *inner = ".".join([*package, *module, alias.name]).split(".")
                if top == "brokerage_gym":
                    yield inner[0] if inner else "the whole package"


def test_imports_run_one_way():
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE or path.stem in LAYERS]
    layer_of = {path: path.relative_to(PACKAGE).with_suffix("").parts[0] for path in paths}
    assert set(layer_of.values()) == set(LAYERS)
    for path, layer in layer_of.items():
        assert set(imported_layers(path)) <= set(LAYERS[: LAYERS.index(layer) + 1]), path
