"""What the project's scripts share: its root, and the commands that a Meson build uses."""

import json
import re
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None,
        timeout: float | None = None, stdin: str | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a command, with its stdout and stderr together in `stdout`."""
    return subprocess.run([str(word) for word in command], cwd=cwd, env=env, timeout=timeout,
                          input=stdin, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          check=False)


def compilers(build: Path) -> dict[str, list[str]]:
    """The compiler and flags that `build` uses for each translation unit, to be run in `build`.

    They use no precompiled header.
    """
    def without_files(command: list[str]) -> list[str]:
        words = command[:command.index("-MD")]
        dropped = ("ccache", "-fdiagnostics-color", "-fcolor-diagnostics", "--param", "-fpch", "-include",
                   "-Wno-subobject-linkage", "-ffold-simple-inlines")
        return [word for word in words if not word.startswith(dropped) and "precompiled" not in word]

    entries = json.loads((build / "compile_commands.json").read_text())
    return {entry["file"]: without_files(shlex.split(entry["command"])) for entry in entries
            if entry["file"].endswith(".cpp")}


def compiler_for(build: Path, source: str) -> list[str]:
    return next(command for name, command in compilers(build).items() if name.endswith(source))


def in_one_unit(sources: list[Path]) -> str:
    """Source that includes each program in a namespace of its own. Their headers must come first."""
    return "".join(f'namespace file_{place} {{\n#include "{source}"\n}}\n' for place, source in enumerate(sources))


def headers_of(sources: list[Path]) -> str:
    """Source that includes all that those programs do."""
    def located(name: str, source: Path) -> str:
        beside = (source.parent / name.strip('"')).resolve()
        return f'"{beside}"' if beside.is_file() else name

    names = dict.fromkeys(located(name, source) for source in sources
                          for name in re.findall(r"^#include (\S+)", source.read_text(), re.MULTILINE))
    return "".join(f"#include {name}\n" for name in names)
