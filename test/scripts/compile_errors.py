"""Compiles each file of test/compile_fail with and without its mistake. Usage: BUILD_DIR"""

import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from project import ROOT, compiler_for, in_one_unit, run

CASES = ROOT / "test/compile_fail"


def problem_with(case, compile_with, is_gcc_12):
    text = case.read_text()
    mistaken = compile_with("-DMISTAKE", case)
    if "// only: GCC 12" in text and not is_gcc_12:
        return None if mistaken.returncode == 0 else "only GCC 12 may refuse:\n" + mistaken.stdout

    errors = re.findall(r"^\S+ (?:fatal )?error: (.*)", mistaken.stdout, re.MULTILINE)
    if len(errors) != 1:
        return f"{len(errors)} errors instead of one:\n" + mistaken.stdout
    message, *named = re.findall(r"^// expect: (.*)", text, re.MULTILINE)
    if not re.search(r"static assertion failed.*holdfast: .*" + re.escape(message), errors[0]):
        return f"the error is not ours, or lacks '{message}':\n" + mistaken.stdout
    missing = [name for name in named if name not in mistaken.stdout]
    return f"the output does not name {missing}:\n" + mistaken.stdout if missing else None


def main():
    build = Path(sys.argv[1])
    compiler = compiler_for(build, "getting_started.cpp")
    macros = run(*compiler, "-dM", "-E", "-x", "c++", os.devnull, cwd=build).stdout
    is_gcc_12 = "__GNUC__ 12" in macros and "__clang__" not in macros
    if "__clang__" not in macros:
        compiler += ["-Wno-subobject-linkage", "--param=ggc-min-heapsize=1500000"]  # As in meson.build.

    with tempfile.TemporaryDirectory() as scratch:
        header = Path(scratch) / "precompiled.hpp"
        header.write_text(f'#include "{CASES}/common.hpp"\n')
        precompiled = run(*compiler, "-x", "c++-header", header, "-o", f"{header}.gch", cwd=build)
        assert precompiled.returncode == 0, precompiled.stdout

        def compile_with(*arguments):
            return run(*compiler, "-fsyntax-only", "-include", header, *arguments, cwd=build)

        cases = sorted(CASES.glob("*.cpp"))
        twins = Path(scratch) / "twins.cpp"
        twins.write_text(in_one_unit(cases))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            corrected = pool.submit(compile_with, "-Wno-return-type", twins)  # For `main`.
            problems = list(pool.map(lambda c: problem_with(c, compile_with, is_gcc_12), cases))

    if corrected.result().returncode != 0:
        print("a corrected twin does not compile:\n" + corrected.result().stdout)
        return 1
    for case, problem in zip(cases, problems):
        print(f"{case.stem}: {problem or 'ok'}")
    return 0 if cases and not any(problems) else 1


if __name__ == "__main__":
    sys.exit(main())
