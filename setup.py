"""Everything else is in pyproject.toml. This adds the book's records to a wheel, for downloaded notebooks."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithRecords(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for path in [
                *Path().glob("book/results/*/*/*/seed-*.json"),
                *Path().glob("notebooks/experiments/*.md"),
            ]:
                target = Path(self.build_lib, "bmem", "_book", path)
                self.mkpath(str(target.parent))
                self.copy_file(str(path), str(target))


setup(cmdclass={"build_py": BuildWithRecords})
