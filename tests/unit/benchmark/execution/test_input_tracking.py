"""The digests of a system's declared files."""

from seldbench.benchmark.execution.input_tracking import digest_input
from seldbench.systems.registry import SystemSpec


def test_directory_input_follows_links_and_excludes_outputs(project):
    weights_path = project.write_file("elsewhere/weights.txt", "1")
    directory = project.write_file("model/logs/a.txt", "").parents[1]
    (directory / "link").symlink_to(weights_path.parent)
    (directory / "cycle").symlink_to(directory)
    spec = SystemSpec("mine", "mine:Mine", directory.parent, outputs=(str(directory / "logs"),))
    original = digest_input(str(directory), spec)
    project.write_file("model/logs/b.txt", "")
    assert digest_input(str(directory), spec) == original
    weights_path.write_text("22")
    assert digest_input(str(directory), spec) != original
