"""The build back end (PEP 517) that lets pip install Kiln from its source. It calls Bazel."""

import pathlib
import shlex
import shutil
import subprocess
import tempfile


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """pip's `--config-settings=flags=...` go to Bazel."""
    flags = shlex.split((config_settings or {}).get("flags", ""))
    with tempfile.TemporaryDirectory() as scratch:
        startup = ["--batch", f"--output_base={scratch}/output"]
        build = ["build", "//:wheel", f"--symlink_prefix={scratch}/", *flags]
        subprocess.run(["./bazelw", *startup, *build], check=True)
        (wheel,) = pathlib.Path(scratch, "bin", "wheel").glob("*.whl")
        shutil.copyfile(wheel, pathlib.Path(wheel_directory, wheel.name))
    return wheel.name
