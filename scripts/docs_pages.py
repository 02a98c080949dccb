"""MkDocs hooks that add the pages from outside docs/, and the reference of the Python API.

The pages link to each other by their paths in the repository, as GitHub needs. The hooks respell
those links for the site.
"""

import posixpath
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
#: For each page from outside docs/, its place in the site.
PLACES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "examples/README.md": "examples/index.md",
}
ORIGINS = {place: path for path, place in PLACES.items()}
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE = re.compile(r"`[^`]*`")


def public_objects():
    package = griffe.load("margrave", search_paths=[ROOT / "python"], allow_inspection=False)
    names = [name for name in package.exports if not name.startswith("_")]
    return {name: package[name] for name in sorted(names, key=str.lower)}


def linked_path(page, link):
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def place_of(path):
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return PLACES.get(path, f"source/{path}.md")


def linked_sources():
    """The programs and licences that pages link to. A browser would download them as they are."""
    pages = [*PLACES, *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
    paths = {linked_path(page, link) for page in pages for link in LINK.findall(read(page))}
    return {p for p in paths if place_of(p).startswith("source/") and (ROOT / p).is_file()}


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def api_index(objects):
    lines = ["# Python API", "", "[Python](../python.md) shows these in use.", ""]
    lines += ["| Name | Summary |", "|---|---|"]
    for name, item in objects.items():
        summary = item.docstring.value.split("\n\n")[0] if item.docstring else ""
        lines.append(f"| [`{name}`]({name}.md) | {' '.join(summary.split())} |")
    return "\n".join(lines)


def on_config(config):
    (section,) = (entry["Python API"] for entry in config.nav if "Python API" in entry)
    section += [{name: f"api/{name}.md"} for name in public_objects()]


def on_files(files, config):
    def add(place, content, inclusion=InclusionLevel.INCLUDED):
        files.append(File.generated(config, place, content=content, inclusion=inclusion))

    for path, place in PLACES.items():
        add(place, read(path))
    for path in sorted(linked_sources()):
        language = Path(path).suffix.removeprefix(".") or "text"
        listing = f"# {path}\n\n````{language}\n{read(path)}````\n"
        add(place_of(path), listing, InclusionLevel.NOT_IN_NAV)
    objects = public_objects()
    add("api/index.md", api_index(objects))
    for name in objects:
        add(f"api/{name}.md", f"::: margrave.{name}\n")


def on_page_markdown(markdown, page, **_):
    place = page.file.src_uri
    if place.startswith(("api/", "source/")):
        return markdown

    def respelled(link):
        path = linked_path(ORIGINS.get(place, f"docs/{place}"), link[0])
        return posixpath.relpath(place_of(path), posixpath.dirname(place) or ".")

    def with_plain_bars(row):
        # GitHub needs a backslash before a bar in a table's code, and MkDocs would show it.
        return CODE.sub(lambda code: code[0].replace(r"\|", "|"), row[0])

    return TABLE_ROW.sub(with_plain_bars, LINK.sub(respelled, markdown))
