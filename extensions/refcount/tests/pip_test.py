"""Installs the package as a user would, offline, in a fresh virtual environment."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
CLEAN["CFLAGS"] = "-O0"  # it compiles in a third of the time


class PipTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space ")))
        self.checkout = self.folder / "checkout"
        ignored = shutil.ignore_patterns("__pycache__", "pip_test*", "external")
        shutil.copytree(".", self.checkout, ignore=ignored)
        self.call(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.python = self.folder / "venv/bin/python"

    def call(self, *argv, status=0, **env):
        done = subprocess.run(
            argv, cwd=self.folder, env=CLEAN | env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr if status else done.stdout

    def install(self, *arguments, **keywords):
        """The environment stays empty: pip works on it from outside."""
        pip = [sys.executable, "-m", "pip", "--isolated", "--python", self.python]
        return self.call(*pip, "install", "--no-index", "--no-cache-dir", *arguments, **keywords)

    def check_installation(self):
        question = (
            "import heapkit; print(heapkit.get_include(), heapkit.get_library_dir(), sep='\\n')"
        )
        include, package = self.call(self.python, "-c", question).splitlines()
        self.assertTrue(Path(package, "py.typed").is_file())
        self.assertTrue(package.startswith(str(self.folder / "venv")))
        for name in ("tree.c", "tree.py"):
            shutil.copy(Path("extensions/refcount/example", name), self.folder)
        flags = ["-shared", "-fPIC", f"-I{include}", f"-L{package}", "-lheapkit_refcount"]
        self.call("gcc", "tree.c", "-o", "libtree.so", *flags)
        self.assertIn("frees 3, which leaves 0", self.call(self.python, "tree.py"))
        dot = self.call(self.python, "-c", "import heapkit; print(heapkit.ProgramState().to_dot())")
        self.assertIn("digraph", dot)

    def test_the_checkout_installs_and_stays_clean(self):
        before = set(self.checkout.rglob("*"))
        self.install("--no-build-isolation", self.checkout, PYTHONDONTWRITEBYTECODE="1")
        self.assertEqual(set(self.checkout.rglob("*")), before)
        shutil.rmtree(self.checkout)
        self.check_installation()

    def test_a_git_url_installs(self):
        if not shutil.which("git") and "HEAPKIT_REQUIRE_PROGRAMS" not in os.environ:
            self.skipTest("this test needs the Debian package git")
        git = ["git", "-C", self.checkout, "-c", "user.name=test", "-c", "user.email=test@invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            self.call(*git, *arguments, GIT_CONFIG_GLOBAL=os.devnull)
        self.install(f"git+{self.checkout.as_uri()}")
        self.check_installation()

    def test_a_missing_compiler_is_named(self):
        message = self.install("--no-build-isolation", self.checkout, CC="absent-cc", status=1)
        self.assertIn("absent-cc was not found", message)

    def test_a_wheel_built_from_the_source_distribution_installs(self):
        self.call(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", self.checkout)
        shutil.rmtree(self.checkout)
        (wheel,) = self.folder.glob("dist/heapkit-*-py3-none-linux_*.whl")
        self.install(wheel)
        self.check_installation()


if __name__ == "__main__":
    unittest.main()
