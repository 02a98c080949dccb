"""No modules import each other in a circle, or use what is private to another."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import margrave

ROOT = Path(__file__).parents[2]
USE = re.compile(r"^\s*(?:pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)


def flattened(tree):
    """What a Rust `use` tree imports: each name, which may be an alias, with its path."""
    group = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if not group:
        found = re.findall(r"([\w:*]+)(?: as (\w+))?", tree)
        paths = [(alias, path.removesuffix("::self").split("::")) for path, alias in found]
        return [(alias or path[-1], path) for alias, path in paths]
    members = ",".join(group[1] + name.strip() for name in group[2].split(",") if name.strip())
    return flattened(tree[: group.start()] + members + tree[group.end() :])


def rust_imports(crate):
    """For each module, those that define what it uses, through any re-exports."""
    sources = {}
    for path in (crate / "src").rglob("*.rs"):
        name = path.relative_to(crate / "src").with_suffix("").parts
        if name[-1] != "tests":
            code = re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests {")[0])
            sources[name[:-1] if name[-1] in ("mod", "lib", "main") else name] = code
    uses = {
        module: [each for tree in USE.findall(code) for each in flattened(tree)]
        for module, code in sources.items()
    }

    def home(module, path):
        first, *rest = path
        place = {"crate": (), "super": module[:-1], "self": module}.get(first, (*module, first))
        if place in sources:
            return home(place, rest) if rest else place
        imported = next((own for name, own in uses[module] if name == first and own != path), None)
        if imported:
            return home(module, imported)
        return (
            module
            if re.search(
                rf"\b(struct|enum|fn|const|type|trait|static) {re.escape(first)}\b", sources[module]
            )
            else None
        )

    def named(module):
        code = USE.sub("", sources[module])
        used = [path for name, path in uses[module] if re.search(rf"\b{re.escape(name)}\b", code)]
        inline = [path.split("::") for path in re.findall(r"\b(?:crate|super)(?:::\w+)+", code)]
        return {home(module, path) for path in used + inline} - {module, None}

    return {module: named(module) for module in sources}


@pytest.mark.parametrize("crate", sorted((ROOT / "crates").iterdir()), ids=lambda path: path.name)
def test_rust(crate):
    imports, folders = rust_imports(crate), {}
    for module, others in imports.items():
        folders.setdefault(module[:1], set()).update({other[:1] for other in others} - {module[:1]})
    assert any(imports.values())
    graphlib.TopologicalSorter(imports).prepare()
    graphlib.TopologicalSorter(folders).prepare()


def test_an_alias_does_not_hide_a_circle(tmp_path):
    sources = {
        "lib": "mod fit; mod model;",
        "model": "use other::Model as Saved;\nuse crate::fit;\nstruct Model(Saved, fit::Facts);",
        "fit": "use crate::model::Model;\nstruct Facts(Model);",
    }
    (tmp_path / "src").mkdir()
    for name, code in sources.items():
        (tmp_path / "src" / f"{name}.rs").write_text(code)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(rust_imports(tmp_path)).prepare()


def test_the_smo_solver_sees_only_the_interface_of_the_back_end():
    imports = rust_imports(ROOT / "crates/margrave")
    used = set().union(*(own for module, own in imports.items() if module[:2] == ("solver", "smo")))
    assert ("backend", "interface") in used
    hidden = {"unit", "tile", "tiles", "source", "cache", "matrix"}
    assert not {module for module in used if module[:1] != ("data",) and hidden & set(module)}
    sources = (ROOT / "crates/margrave/src/solver/smo").glob("*.rs")
    assert not [path.name for path in sources if re.search(r"\bIsa\b", path.read_text())]


def test_python():
    def imported(path):
        nodes = ast.walk(ast.parse(path.read_text()))
        own = [
            n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("margrave")
        ]
        return {node.module.partition(".")[2] or alias.name for node in own for alias in node.names}

    imports = {path.stem: imported(path) for path in (ROOT / "python/margrave").glob("*.py*")}
    assert "_core" in imports["_svm"]
    graphlib.TopologicalSorter(imports).prepare()


def test_the_package_uses_nothing_private_of_scikit_learn():
    texts = {path.stem: path.read_text() for path in Path(margrave.__file__).parent.glob("*.py")}
    nodes = [node for text in texts.values() for node in ast.walk(ast.parse(text))]
    imported = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert not [name for name in imported if re.search(r"sklearn.*\._", name)]
    # Only one module looks at its callers, and there at the public arguments of `fit`.
    inspects = re.compile(r"^\s*(import|from) inspect\b", re.MULTILINE).search
    assert [name for name, text in texts.items() if inspects(text)] == ["_pipelines"]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name)}
    own |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    # Named tuples and Dask's collections document these.
    assert {name for name in used - own if re.match("_[a-z]", name)} == {"_replace", "_meta"}
