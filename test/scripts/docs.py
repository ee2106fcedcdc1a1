"""Checks that the docs' code is code that the tests compile, and that their links and test names exist,
and that the reference names every public name.

A C++, Meson or CMake block follows a line `<!-- from PATH -->`, and its paragraphs stand in that
file, indentation aside.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from project import ROOT
from public_names import public_names

BLOCK = re.compile(r"(?:<!-- from (\S+) -->\n)?```(?:cpp|meson|cmake)\n(.*?)```", re.DOTALL)


def unindented(text: str) -> str:
    return "\n".join(line.strip() for line in text.strip().splitlines())


def anchors_in(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def problems_in(page: Path) -> Iterator[str]:
    text = page.read_text()
    for source, code in BLOCK.findall(text):
        if not source:
            yield f"this block names no file:\n{code}"
            continue
        for paragraph in code.split("\n\n"):
            if unindented(paragraph) not in unindented((ROOT / source).read_text()):
                yield f"this is not in {source}:\n{paragraph}"
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / target if target else page
        if not linked.exists() or (anchor and anchor not in anchors_in(linked)):
            yield f"the link to {target}#{anchor} is broken"


def missing_from_reference() -> Iterator[str]:
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", (ROOT / "docs/reference.md").read_text()))))
    for name, header in public_names():
        if name not in named:
            yield f"reference.md: it does not name {name}, of {header.relative_to(ROOT)}"


def missing_from_index() -> Iterator[str]:
    index = ROOT / "docs/README.md"
    for page in sorted(ROOT.glob("docs/*.md")):
        if page != index and f"({page.name})" not in index.read_text():
            yield f"README.md: the index lacks {page.name}"


def missing_limit_tests() -> Iterator[str]:
    tests = "".join(source.read_text() for source in ROOT.glob("test/**/*.cpp"))
    for name in re.findall(r"`(\w+)` \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE):
        if not re.search(rf"TEST_CASE\w*\(\s*{name}\b", tests):
            yield f"limits.md: there is no test {name}"


def main() -> int:
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    problems = [f"{page.name}: {problem}" for page in pages for problem in problems_in(page)]
    problems += [*missing_limit_tests(), *missing_from_reference(), *missing_from_index()]
    print("\n".join(problems) or f"{len(pages)} pages are in order")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
