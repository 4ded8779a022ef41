"""The settings are in setup.cfg. This adds what mim looks for, under ``seas_mm/.mim``."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithMimFiles(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "seas_mm", ".mim")
        shutil.rmtree(target, ignore_errors=True)
        for folder in ("configs", "tools"):
            shutil.copytree(folder, target / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("model-index.yml", target)


setup(cmdclass={"build_py": BuildWithMimFiles})
