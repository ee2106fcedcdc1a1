"""Compiles each file of test/compile_fail with and without its mistake. Usage: BUILD_DIR

The cases are compiled together, and each error is traced to the case that it came from. A mistake
is reported once however many cases make it, so those that are left go into another round.
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from project import ROOT, compiler_for, in_one_unit, run

CASES = ROOT / "test/compile_fail"
ERROR = re.compile(r"^\S+ (?:fatal )?error: (.*)", re.MULTILINE)


def reports_in(output, is_clang):
    """Each error with its backtrace, which Clang prints after it and GCC before."""
    errors = list(ERROR.finditer(output))
    cuts = [each.start() for each in errors] + [len(output)] if is_clang else [0] + [each.end() for each in errors]
    return [output[start:end] for start, end in zip(cuts, cuts[1:])]


def problem_with(case, reports):
    if len(reports) != 1:
        return f"{len(reports)} errors instead of one"
    message, *named = re.findall(r"^// expect: (.*)", case.read_text(), re.MULTILINE)
    if not re.search(r"static assertion failed.*holdfast: .*" + re.escape(message), ERROR.search(reports[0])[1]):
        return f"the error is not ours, or lacks '{message}'"
    missing = [name for name in named if name not in reports[0]]
    return f"the output does not name {missing}" if missing else None


def problems_of(cases, compile_together, is_clang):
    """Only a case that is compiled alone can fail."""
    output = compile_together(cases, "-DMISTAKE").stdout
    reports = reports_in(output, is_clang)
    if len(cases) == 1:
        problem = problem_with(cases[0], reports)
        return [f"{cases[0].stem}: {problem}:\n{output}"] if problem else []

    own = {case: [each for each in reports if f"/{case.name}:" in each] for case in cases}
    is_traced = all(sum(each in found for found in own.values()) == 1 for each in reports)
    left = [case for case in cases if not is_traced or problem_with(case, own[case])]
    rounds = [left[::2], left[1::2]] if len(left) == len(cases) else [left]
    return [problem for some in rounds if some for problem in problems_of(some, compile_together, is_clang)]


def main():
    build = Path(sys.argv[1])
    compiler = compiler_for(build, "getting_started.cpp")
    macros = run(*compiler, "-dM", "-E", "-x", "c++", os.devnull, cwd=build).stdout
    is_clang = "__clang__" in macros
    compiler += (["-ferror-limit=0", "-ftemplate-backtrace-limit=0"] if is_clang else
                 ["-Wno-subobject-linkage", "--param=ggc-min-heapsize=1000000", "--param=ggc-min-expand=30"])
    cases = sorted(CASES.glob("*.cpp"))
    is_gcc_12 = "__GNUC__ 12" in macros and not is_clang
    allowed = [] if is_gcc_12 else [case for case in cases if "// only: GCC 12" in case.read_text()]

    with tempfile.TemporaryDirectory() as scratch:
        header = Path(scratch) / "precompiled.hpp"
        header.write_text(f'#include "{CASES}/common.hpp"\n')
        precompiled = run(*compiler, "-x", "c++-header", header, "-o", f"{header}.gch", cwd=build)
        assert precompiled.returncode == 0, precompiled.stdout

        def compile_together(some, *flags):
            return run(*compiler, "-fsyntax-only", "-Wno-return-type", *flags, "-include", header,  # For `main`.
                       "-x", "c++", "-", stdin=in_one_unit(some), cwd=build)

        with ThreadPoolExecutor(1) as pool:
            sound = {"a corrected twin": pool.submit(compile_together, cases)}
            if allowed:
                sound["what only GCC 12 may refuse"] = pool.submit(compile_together, allowed, "-DMISTAKE")
            problems = problems_of([case for case in cases if case not in allowed], compile_together, is_clang)

    problems += [f"{what} does not compile:\n{done.result().stdout}" for what, done in sound.items()
                 if done.result().returncode != 0]
    print(*problems, f"{len(cases)} cases, {len(problems)} problems", sep="\n")
    return 0 if cases and not problems else 1


if __name__ == "__main__":
    sys.exit(main())
