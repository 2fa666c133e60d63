import shutil
import subprocess
import sys
import zipfile

from paths import REPOSITORY
from project import COMMAND

import seldbench

PACKAGES = ("scenes", "systems", "metrics", "reports", "benchmark")


def test_wheel_contains_every_module_and_data_file(tmp_path):
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(REPOSITORY / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("__init__.py", "__init__.pyi", "py.typed"):
        shutil.copy(REPOSITORY / name, source)
    expected = {f"seldbench/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(tmp_path / f"seldbench-{seldbench.__version__}-py3-none-any.whl") as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_command_line_imports_no_heavy_library():
    code = "import sys, seldbench.benchmark.cli; print(*{'numpy', 'pandas', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_version_option_prints_version():
    output = subprocess.run([COMMAND, "--version"], capture_output=True, text=True, check=True).stdout
    assert output == f"seldbench {seldbench.__version__}\n"


def test_verbose_option_adds_traceback_to_error(project):
    arguments = "baseline", "absent", "--out", "baseline.tar.xz"
    assert "Traceback" not in project.run_command(*arguments).stderr
    verbose = project.run_command(*arguments, "--verbose")
    assert verbose.returncode == 2
    assert "Traceback" in verbose.stderr
