"""Checks that the library's includes point only downward, as docs/architecture.md draws them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORE = ["base", "core", "sync", "kit", "runtime", "pipeline", "batch", "stream", "actor", "testing"]
LAYERS = [*CORE, "policies", "stores", "assembled", "doors"]
ASSEMBLED = ["act", "act.hpp", "holdfast.hpp", "opentelemetry.hpp", "prometheus_metrics.hpp", "prometheus_metrics.ipp",
             "settings", "settings.hpp", "src.hpp", "http", "http_client.hpp", "http_client.ipp",
             "http_message.hpp", "http_message.ipp", "grpc.hpp", "grpc.ipp"]
WITHOUT_ASIO = [*CORE[:CORE.index("runtime")], "policies"]


def layer_of(header: Path) -> str:
    root, _, first, *rest = header.relative_to(ROOT).parts
    if root == "policies":
        return "assembled" if first in ASSEMBLED else "policies"
    if not rest:
        return "doors"
    return first if root == "include" else "stores"


def may_include(layer: str, other: str) -> bool:
    if layer == "policies":
        return other in WITHOUT_ASIO
    return layer == "assembled" or LAYERS.index(other) <= LAYERS.index(layer)


def problems() -> Iterator[str]:
    headers = {str(path.relative_to(ROOT / root)): path
               for root in ["include", "policies", "stores"] for path in (ROOT / root).rglob("*.?pp")}
    for name, path in sorted(headers.items()):
        layer, text = layer_of(path), path.read_text()
        for included in re.findall(r"#include <(holdfast/[^>]+)>", text):
            if not may_include(layer, layer_of(headers[included])):
                yield f"{name}, in {layer}, includes {included}"
        if layer in WITHOUT_ASIO and "#include <boost/asio" in text:
            yield f"{name}, in {layer}, includes Asio"
        if re.search(r"asio(::|/)(detail|impl)", text) and path.name != "asio_1_81.hpp":
            yield f"{name} uses a private part of Asio"
        if path.suffix == ".ipp" and f"<{name}>" not in headers["holdfast/src.hpp"].read_text():
            yield f"holdfast/src.hpp lacks {name}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
