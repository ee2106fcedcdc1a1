"""The commands that compile each header by itself.

Most of that time would go on parsing the same few rooms again, so those are precompiled. A header
gets one only if it includes that room anyway, and so cannot come to rely on it unnoticed.
"""

import os
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# For each mode, the dearest first.
SHARED_ROOMS = {
    "": ["redis/nodes.hpp", "redis/request.hpp", "pipeline/route.hpp", "runtime/hosts.hpp", "runtime/loops.hpp",
         "core/context.hpp"],
    "-DHOLDFAST_COMPILED": ["runtime/hosts.hpp", "core/context.hpp"],
}


def located(name: str) -> Path:
    return next(ROOT.glob(f"*/holdfast/{name}"))


@cache
def rooms_behind(header: Path) -> set[Path]:
    """What it includes in either mode, and before any code of its own."""
    opening = re.split(r"^(?:namespace|#if)", header.read_text(), flags=re.MULTILINE)[0]
    direct = {located(name) for name in re.findall(r"#include <holdfast/(\S+)>", opening)}
    return direct.union(*map(rooms_behind, direct))


def mode_for(header: Path) -> str:
    """A door is checked with the compiled core, and the rooms behind it without."""
    return "" if "namespace" in header.read_text() else "-DHOLDFAST_COMPILED"


def header_checks(compiler: list[str], headers: list[Path],
                  scratch: Path) -> tuple[list[list[object]], list[list[object]]]:
    """Those that precompile the shared rooms, and those that can run afterwards."""
    # As in meson.build.
    for_gcc = [] if "clang" in compiler[0] else ["--param=ggc-min-heapsize=1500000", "-Wno-subobject-linkage"]
    shared: dict[Path, list[object]] = {}
    alone: list[list[object]] = []
    for header in headers:
        mode = mode_for(header)
        command: list[object] = [*compiler, *for_gcc, *mode.split(), "-Werror", "-Winvalid-pch"]
        room = next((name for name in SHARED_ROOMS[mode] if located(name) in rooms_behind(header)), None)
        if room:
            prefix = scratch / f"{Path(room).stem}{mode}.hpp"
            prefix.write_text(f"#include <holdfast/{room}>\n")
            shared[prefix] = [*command, "-x", "c++-header", prefix, "-o", f"{prefix}.gch"]
            command += ["-include", prefix]
        alone.append([*command, "-fsyntax-only", "-include", header, "-x", "c++", os.devnull])
    return list(shared.values()), alone
