"""What the wheel holds, and what its libraries ask of the process."""

import base64
import csv
import glob
import hashlib
import pathlib
import re
import subprocess
import zipfile

import pytest

import kiln_torch

(WHEEL,) = glob.glob("wheel/*.whl")


def test_the_record_has_every_file_and_no_file_has_a_real_date():
    with zipfile.ZipFile(WHEEL) as wheel:
        (record,) = (name for name in wheel.namelist() if name.endswith("/RECORD"))
        rows = list(csv.reader(wheel.read(record).decode().splitlines()))
        assert [row[0] for row in rows] == wheel.namelist()
        for name, digest, size in rows[:-1]:
            content = wheel.read(name)
            expected = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            assert (digest, int(size)) == (f"sha256={expected.decode()}", len(content))
        assert {entry.date_time for entry in wheel.infolist()} == {(2010, 1, 1, 0, 0, 0)}


@pytest.mark.parametrize(
    ("name", "needs", "imports"),
    [("cpu", "libtorch_cpu.so", "torch_"), ("rocm", "libtorch_hip.so", "hip")],
)
def test_a_library_needs_only_glibc_and_pytorch_and_exports_only_its_own(name, needs, imports):
    path = pathlib.Path(kiln_torch.__file__).with_name(f"libkiln_torch_{name}.so")
    command = ["external/kiln_clang/bin/llvm-readobj", "--elf-output-style=GNU", "-d", "--dyn-syms"]
    text = subprocess.check_output([*command, path], text=True)
    assert "PATH)" not in text
    glibc = {"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "ld-linux-x86-64.so.2"}
    assert set(re.findall(r"NEEDED.*\[(.*)\]", text)) - glibc == {needs}

    symbols = re.findall(r"GLOBAL +DEFAULT +(\w+) (\S+)", text)
    defined = [symbol for section, symbol in symbols if section != "UND"]
    foreign = [symbol for section, symbol in symbols if section == "UND" and "@GLIBC" not in symbol]
    assert {symbol[: len("kilnTorch")] for symbol in defined} == {"kilnTorch"}
    assert {symbol[: len(imports)] for symbol in foreign} == {imports}
