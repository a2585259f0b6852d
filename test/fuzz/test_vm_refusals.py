"""What `--vm` says where no machine can boot. test/systems/test_vm.py boots real ones."""

import os
import shutil
import subprocess

import pytest
from launcher import run
from support import paths
from support.sandbox import fake_bubblewrap, needs_sandbox

WORDS = ["--vm", "--vm-kernel", "kernel", "./subject"]


@pytest.fixture
def env(folder):
    """A kernel that is only a header, and a QEMU that refuses the accelerator that it is given."""
    header = bytearray(1 << 17)
    header[0x202:0x206], header[0x20e:0x210], header[0x300:0x305] = b"HdrS", b"\0\1", b"0.0.1"
    (folder / "kernel").write_bytes(header)
    (folder / "qemu").mkdir()
    qemu = folder / "qemu/qemu-system-x86_64"
    qemu.write_text('#!/bin/sh\nall="$*"; all=${all#*-accel }; echo "qemu-system: no ${all%% *}"\n')
    qemu.chmod(0o755)
    return {"PATH": f"{qemu.parent}:{os.environ['PATH']}"}


@pytest.mark.parametrize("words, phrase", [
    ("--vm --vm-kernel missing", "missing: No such file"),
    ("--vm --vm-kernel subject", "it is not a Linux kernel"),
    ("--vm --vm-memory 1G", "--vm-memory takes a whole number"),
    ("--vm-kernel kernel", "give --vm too"),
    ("--vm --vm-kernel kernel --no-sandbox", "did not boot, so nothing was run: qemu-system: no"),
])
def test_mistakes(folder, env, words, phrase):
    done = run(folder, *words.split(), "./subject", env=env)
    assert done.returncode == 2 and phrase in done.stderr and not (folder / "out").exists()


def test_without_qemu(folder):
    (folder / "bin").mkdir()
    (folder / "bin/afl-fuzz").symlink_to(shutil.which("afl-fuzz"))
    done = run(folder, *WORDS, env={"PATH": str(folder / "bin")})
    assert done.returncode == 2 and "apt install qemu-system-x86" in done.stderr


def test_where_qemu_gets_no_sandbox(folder, env):
    old = fake_bubblewrap(folder / "bin", "echo 'bwrap: not permitted' >&2; exit 1")
    done = run(folder, *WORDS, env={"PATH": f"{folder}/qemu:{old['PATH']}"})
    assert done.returncode == 2 and "With --no-sandbox beside --vm" in done.stderr


@needs_sandbox
@pytest.mark.parametrize("flag, tried", [("vmx", True), ("svm", True), ("sse", False)])
def test_kvm_comes_first_if_the_processor_has_it(folder, env, flag, tried):
    (folder / "cpuinfo").write_text(f"flags : fpu {flag} aes\n")
    under = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/null", "/dev/kvm",
             "--ro-bind", folder / "cpuinfo", "/proc/cpuinfo"]
    said = run(folder, "--no-sandbox", *WORDS, env=env, under=under).stderr
    assert ("did not boot with KVM, so it is emulated: qemu-system: no kvm" in said) == tried
    assert "nothing was run: qemu-system: no tcg" in said


@pytest.mark.parametrize("command", ["fuzz", "triage"])
def test_the_guests_part_does_not_run_on_the_host(command):
    done = subprocess.run([paths.CLOSUREX, command, "--internal-guest"], capture_output=True)
    assert done.returncode == 2 and b"only for the inside of a virtual machine" in done.stderr
