"""Writes one program that is any of several, by the name that it is started under.

They share most of their templates, so together they compile in a third of the time. In its
namespace a `main` is an ordinary function, and must end with a `return`.

Usage: OUTPUT NAME SOURCE [NAME SOURCE...]
"""

import sys
from pathlib import Path

from project import headers_of, in_one_unit

START = """
template <class... Arguments>
int start(int (*entry)(Arguments...), [[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
  if constexpr (sizeof...(Arguments) == 0) return entry(); else return entry(argc, argv);
}

int main(int argc, char** argv) {
  const std::string name = std::filesystem::path(argv[0]).filename();
"""


def joined(names: list[str], sources: list[Path]) -> str:
    choices = "".join(f'  if (name == "{name}") return start(file_{place}::main, argc, argv);\n'
                      for place, name in enumerate(names))
    return (headers_of(sources) + '#include <filesystem>\n#pragma GCC diagnostic error "-Wreturn-type"\n'
            + in_one_unit(sources) + START + choices + "  return 127;\n}\n")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(joined(sys.argv[2::2], [Path(each).resolve() for each in sys.argv[3::2]]))
