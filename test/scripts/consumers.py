"""Builds and runs a program outside the tree, by each way of taking the library.

Usage: COMPILER -- [TEST...]
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from project import ROOT, run

COMPILER = sys.argv[1:sys.argv.index("--")]
CONSUMER = ROOT / "test/consumer"
# To its full depth, pkg-config takes seconds for each question about gRPC.
os.environ["PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH"] = "4"
HAS_GRPC = run("pkg-config", "--exists", "grpc++").returncode == 0
PARTS = ["http", "postgres", "redis", "settings", "sqlite", *(["grpc"] if HAS_GRPC else [])]
FROM_PARTS = "hello\n0\nno server\nstatus 404\n"


class Consumer(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)
        self.app = self.scratch / "app"
        shutil.copytree(CONSUMER, self.app)
        self.env = {**os.environ, "CXX": shlex.join(COMPILER)}

    def succeeds(self, *command, cwd=None):
        done = run(*command, cwd=cwd or self.app, env=self.env)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def copy_library(self, to):
        shutil.copytree(ROOT, to, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
        return to

    def install(self):
        staged, build = self.scratch / "staged", self.scratch / "library-build"
        self.succeeds("meson", "setup", build, ROOT, "-Dtests=disabled", "--prefix", staged)
        self.succeeds("meson", "install", "-C", build)
        return staged

    def repository(self):
        origin = self.copy_library(self.scratch / "origin")
        for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Release"]):
            self.succeeds("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid",
                          "-c", "commit.gpgsign=false", *step, cwd=origin)
        return origin.as_uri()

    def use_probe(self):
        (self.app / "probe.cpp").replace(self.app / "app.cpp")

    def check_program(self, program):
        self.assertEqual(self.succeeds(program), "hello\n")


class Meson(Consumer):
    def introspect(self, what):
        return json.loads(self.succeeds("meson", "introspect", "build", what))

    def check_as_subproject(self):
        self.succeeds("meson", "setup", "build", "--force-fallback-for=holdfast")
        self.succeeds("meson", "compile", "-C", "build")
        self.check_program(self.app / "build/app")
        self.assertEqual([target["name"] for target in self.introspect("--targets")], ["app"])
        self.assertEqual(self.introspect("--tests"), [])
        self.assertEqual(self.introspect("--installed"), {})

    def installed_flags(self, *packages):
        self.env["PKG_CONFIG_PATH"] = os.pathsep.join(
            [str(self.install() / "share/pkgconfig"), os.environ.get("PKG_CONFIG_PATH", "")])
        return shlex.split(self.succeeds("pkg-config", "--cflags", "--libs", *packages))

    def test_subproject_by_folder(self):
        self.copy_library(self.app / "subprojects/holdfast")
        self.check_as_subproject()

    def test_subproject_by_git_wrap(self):
        self.use_probe()
        (self.app / "subprojects").mkdir()
        (self.app / "subprojects/holdfast.wrap").write_text(
            f"[wrap-git]\nurl = {self.repository()}\nrevision = main\n\n"
            "[provide]\ndependency_names = holdfast\n")
        self.check_as_subproject()

    def test_subproject_offers_the_parts_and_the_compiled_core(self):
        self.copy_library(self.app / "subprojects/holdfast")
        wanted = "".join(f"dependency('holdfast-{part}', fallback: 'holdfast'), "
                         for part in [*PARTS, "compiled"])
        (self.app / "meson.build").write_text(
            f"project('app', 'cpp')\nexecutable('parts', 'parts.cpp', dependencies: [{wanted}])\n")
        self.succeeds("meson", "setup", "build", "--force-fallback-for=holdfast")
        unit = self.introspect("--targets")[0]["target_sources"][0]
        self.assertIn("-DHOLDFAST_COMPILED", unit["parameters"])
        self.assertCountEqual([Path(name).name for name in unit["sources"]], ["parts.cpp", "compiled.cpp"])

    def test_installed_with_pkg_config(self):
        self.use_probe()
        flags = self.installed_flags("holdfast")
        self.assertEqual(self.succeeds("pkg-config", "--modversion", "holdfast"), "0.1.0\n")
        self.succeeds(*COMPILER, "-std=c++20", "app.cpp", *flags, "-o", "app")
        self.check_program(self.app / "app")

        too_old = run(*COMPILER, "-std=c++17", "-E", "-o", os.devnull, "app.cpp", *flags, cwd=self.app)
        first_error = next(line for line in too_old.stdout.splitlines() if "error" in line)
        self.assertIn("holdfast: C++20 is required", first_error)

    def test_optional_parts_with_pkg_config(self):
        flags = self.installed_flags(*(f"holdfast-{part}" for part in PARTS))
        self.succeeds(*COMPILER, "-std=c++20", "parts.cpp", *flags, "-o", "app")
        self.assertEqual(self.succeeds("./app"), FROM_PARTS)


class CMake(Consumer):
    def build(self, *options):
        self.succeeds("cmake", "-S", ".", "-B", "build", "-G", "Ninja", *options)
        self.succeeds("cmake", "--build", "build")

    def check_probe_and_targets(self, *options):
        self.use_probe()
        with open(self.app / "CMakeLists.txt", "a") as lists:
            targets = " ".join(f"holdfast::{part}" for part in PARTS)
            lists.write(f"target_link_libraries(app PRIVATE {targets})\n"
                        "get_target_property(core holdfast::compiled SOURCES)\n"
                        "file(READ ${core} unused)\n")
        self.build(*options)
        self.check_program(self.app / "build/app")

    def test_fetched_with_the_compiled_core_and_every_part(self):
        (self.app / "fetched/CMakeLists.txt").replace(self.app / "CMakeLists.txt")
        self.build(f"-DHOLDFAST_REPOSITORY={self.repository()}")
        self.check_program(self.app / "build/greeter")
        self.assertEqual(self.succeeds("build/parts"), FROM_PARTS)

        headers = self.succeeds("ninja", "-C", "build", "-t", "deps", "CMakeFiles/greeter.dir/greeter.cpp.o")
        self.assertIn("any_pipeline.hpp", headers)
        self.assertNotIn("boost/asio", headers)

    def test_as_a_subdirectory(self):
        self.copy_library(self.app / "holdfast")
        lists = self.app / "CMakeLists.txt"
        lists.write_text(lists.read_text().replace("find_package(holdfast 0.1 REQUIRED)",
                                                   "add_subdirectory(holdfast)"))
        self.check_probe_and_targets()

    def test_installed_by_either_build_system(self):
        by_cmake, build = self.scratch / "by-cmake", self.scratch / "cmake-build"
        self.succeeds("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", f"-DCMAKE_INSTALL_PREFIX={by_cmake}")
        self.succeeds("cmake", "--install", build)
        by_meson = self.install()

        def contents(prefix):
            return {path.relative_to(prefix): path.read_text() for path in prefix.rglob("*")
                    if path.is_file() and path.suffix != ".pc"}

        self.assertEqual(contents(by_cmake), contents(by_meson))
        self.assertCountEqual({path.stem for path in by_meson.rglob("holdfast-*.pc")} - {"holdfast-opentelemetry"},
                              [f"holdfast-{part}" for part in PARTS])
        self.check_probe_and_targets(f"-DCMAKE_PREFIX_PATH={by_cmake.rename(self.scratch / 'moved')}")

    def test_the_two_modes_do_not_link_together(self):
        for name, text in {"one": "int main() {}", "other": ""}.items():
            (self.app / f"{name}.cpp").write_text(f"#include <holdfast/time_span.hpp>\n{text}\n")
        compile_only = [*COMPILER, "-std=c++20", f"-I{ROOT}/include", "-c"]
        self.succeeds(*compile_only, "one.cpp")
        self.succeeds(*compile_only, "other.cpp", "-DHOLDFAST_COMPILED")
        linked = run(*COMPILER, "one.o", "other.o", cwd=self.app)
        self.assertNotEqual(linked.returncode, 0)
        self.assertIn("define_HOLDFAST_COMPILED_in_every_file_or_in_none", linked.stdout)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[sys.argv.index("--"):])
