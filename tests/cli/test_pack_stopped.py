"""packimages, stopped at each step that changes a file: then killed, or met by a second one."""

import itertools
import os
import signal
import subprocess

import datasets as ds
import pytest

FEWEST_STEPS = 30


class Output:
    """One store's name, and datasets whose stores are known."""

    def __init__(self, packer, bin_dir):
        self.packer, self.bin_dir = packer, bin_dir
        self.stopper = bin_dir.parent / "lib" / "libstop_at_step.so"
        if not self.stopper.exists():
            pytest.skip(f"{self.stopper} is built only with RAYFEED_TESTS")
        views = ds.make_views(4)
        self.old, self.old_store = self.known("old", views[1:3])
        self.new, self.new_store = self.known("new", views)

    def known(self, name, views):
        folder = self.packer.scratch / name
        ds.write_transforms(folder, views)
        return folder, self.packer.bytes_of(folder)

    def files(self):
        return {path.name: path.read_bytes() for path in self.packer.scratch.glob("packed.rays*")}

    def store(self):
        return self.files().get("packed.rays")

    def place(self, files):
        for name in self.files():
            (self.packer.scratch / name).unlink()
        for name, content in files.items():
            (self.packer.scratch / name).write_bytes(content)

    def stopped_packs(self, dataset, files, *options):
        """Packs over these files, each stopped one step later than the last."""
        command = [self.bin_dir / "packimages", dataset, "-o", self.packer.store, *options]
        environment = ds.with_asan_option("verify_asan_link_order=0")
        for step in itertools.count():
            self.place(files)
            with subprocess.Popen(
                command,
                env=environment | {"LD_PRELOAD": str(self.stopper), "STOP_AT_STEP": str(step)},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            ) as process:
                try:
                    event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                    if event.si_code != os.CLD_STOPPED:
                        assert (process.wait(), step >= FEWEST_STEPS) == (0, True)
                        return
                    yield process
                finally:
                    process.kill()


@pytest.fixture
def output(packer, bin_dir):
    return Output(packer, bin_dir)


def remains_of_a_killed_pack(output):
    """Of the old dataset, whose images lie elsewhere than the new one's will."""
    for _ in output.stopped_packs(output.old, {}):
        if "packed.rays" not in output.files():
            remains = output.files()
    return remains


@pytest.mark.parametrize(
    ("before", "options"),
    [("nothing", []), ("a store", []), ("a store", ["--update"]), ("remains", ["--update"])],
    ids=["afresh", "over a store", "updating", "going on"],
)
def test_a_kill_leaves_a_whole_store_and_the_next_run_goes_on(output, before, options):
    files = remains_of_a_killed_pack(output) if before == "remains" else {}
    if before == "a store":
        files["packed.rays"] = output.old_store
    left = []
    for process in output.stopped_packs(output.new, files, *options):
        process.kill()
        process.wait()
        left.append(output.store())
        output.packer.pack(output.new, *options)
        assert output.files() == {"packed.rays": output.new_store}
    stores = [store for store, _ in itertools.groupby(left)]
    assert stores == [files.get("packed.rays"), output.new_store]


def test_of_two_on_one_output_the_last_to_succeed_leaves_its_store(output):
    outcomes = set()
    for first in output.stopped_packs(output.new, {}):
        second = output.packer.pack(output.old, status=None)
        first.send_signal(signal.SIGCONT)
        messages = first.communicate()[1] + second.stderr
        outcome = (first.returncode, second.returncode)
        assert ("another writer" in messages) == (outcome != (0, 0))
        store = output.old_store if second.returncode == 0 else output.new_store
        assert output.files() == {"packed.rays": store}
        outcomes.add(outcome)
    assert outcomes == {(1, 0), (0, 1), (0, 0)}
