"""The imports of a plugin that is part of a larger project."""

import sys

import pytest

from seldbench.scenes.common.errors import ConfigError
from seldbench.scenes.common.plugin_loading import import_target

PACKAGE = {"owl/__init__.py": "from .models.net import System", "owl/models/__init__.py": ""}


@pytest.fixture
def import_system(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def import_system(statement, files, target=f"{tmp_path}/repository/owl/models/net.py:System"):
        files = files | {"owl/sizes.py": "WIDTH = 7", "owl/models/net.py": f"{statement}\nclass System: width = WIDTH"}
        for name, text in files.items():
            path = tmp_path / "repository" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return import_target(target, tmp_path / "repository" / "configs")

    yield import_system
    for name in [name for name in sys.modules if name.partition(".")[0] in ("owl", "net", "net_sizes")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("statement", "files"),
    [
        ("from owl.sizes import WIDTH", PACKAGE),
        ("from ..sizes import WIDTH", PACKAGE),
        ("from owl.sizes import WIDTH", PACKAGE | {"owl/models/owl.py": ""}),
        ("from net_sizes import WIDTH", PACKAGE | {"owl/models/net_sizes.py": "WIDTH = 7"}),
        ("from owl.sizes import WIDTH", {"pyproject.toml": ""}),
    ],
    ids=["absolute", "relative", "sibling named like the package", "sibling", "namespace package"],
)
def test_file_imports_from_its_project(import_system, statement, files):
    assert import_system(statement, files).width == 7


def test_module_is_found_from_repository_root(import_system):
    assert import_system("from ..sizes import WIDTH", {"setup.py": ""}, "owl.models.net:System").width == 7


@pytest.mark.parametrize(
    ("statement", "advice"),
    [("from owl.sizes import WIDTH", r"set PYTHONPATH=.*repository"), ("from ..sizes import WIDTH", "__init__.py")],
)
def test_error_says_how_to_import(import_system, statement, advice):
    with pytest.raises(ConfigError, match=advice):
        import_system(statement, {})
