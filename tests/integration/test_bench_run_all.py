"""bench/run_all.py on the CPU and on tiny inputs. No test depends on how fast anything is."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import publish  # noqa: E402
import run_all  # noqa: E402
from suite import PARTS, Part  # noqa: E402


def run_script(folder, *arguments, status=0):
    command = [sys.executable, ROOT / "bench" / "run_all.py", *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def copy_of_the_docs(folder):
    (folder / "docs").mkdir()
    for page in publish.PAGES:
        shutil.copy(ROOT / page, folder / page)
    return folder


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Docs into which a run of every part was written, and its results.json."""
    folder = copy_of_the_docs(tmp_path_factory.mktemp("checkout"))
    run_script(folder, "--tiny", "--device=cpu", "-o", "results.json", "--write-docs", folder)
    return folder


def test_every_part_runs_and_its_figures_replace_the_old_ones(checkout):
    results = json.loads((checkout / "results.json").read_text())
    skipped = [name for name, (run,) in results.items() if "report" not in run]
    assert skipped == [part.name for part in PARTS if part.needs_gpu]
    readme, page = ((checkout / name).read_text() for name in publish.PAGES)
    assert "H100" not in "".join(found[0] for found in publish.BLOCK.finditer(readme + page))
    assert page.count("| it needs a GPU |") == len(skipped)
    rate = results["loaders"][0]["report"]["loaders"]["python"]["rows"][0]["rays_per_second"]
    assert f"| {publish.figure(rate / 1e6)}M |" in readme
    assert f"| {rate / 1e6:.2f}M |" in page
    assert "Batches of 4,096" in (checkout / "docs/budget.svg").read_text()
    assert not list(checkout.glob("benchmarks-*"))


def test_saved_results_give_the_same_docs_and_leave_the_prose(checkout, tmp_path):
    run_script(copy_of_the_docs(tmp_path), "--from", checkout / "results.json", "--write-docs", ".")
    for page in publish.PAGES:
        before, after = (ROOT / page).read_text(), (tmp_path / page).read_text()
        assert after == (checkout / page).read_text()
        assert publish.BLOCK.sub("", after) == publish.BLOCK.sub("", before)


def test_a_part_from_another_machine_says_so(checkout, tmp_path):
    (run,) = json.loads((checkout / "results.json").read_text())["rays"]
    run["machine"]["Processor"] = "Other, 4 cores"
    (tmp_path / "again.json").write_text(json.dumps({"rays": [run]}))
    text = run_script(tmp_path, "--from", checkout / "results.json", "again.json").stdout
    assert text.count("This ran on another machine: Other, 4 cores.") == 1


def test_a_failure_a_hang_and_a_missing_peer_leave_the_other_parts(tmp_path, monkeypatch):
    sweep = "rayfeed-bench lossless.rays --budget 8M --batch 64 --only rate --seconds "
    parts = [
        Part("fails", "rayfeed-bench missing.rays", ""),
        Part("hangs", sweep + "1000", ""),
        Part("lacks", "bench/peers.py", "", ("no_such_peer",)),
        Part("works", sweep + "0.01", ""),
    ]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "")
    monkeypatch.setattr(run_all, "PARTS", parts)
    monkeypatch.setattr(sys, "argv", ["", "--tiny", "--device=cpu", "--patience=2", "-o", "a.json"])
    with pytest.raises(SystemExit, match=r"these parts failed: fails, hangs$"):
        run_all.main()
    (fails,), (hangs,), (lacks,), (works,) = json.loads(Path("a.json").read_text()).values()
    assert "missing.rays" in fails["failure"]
    assert "over 2 s" in hangs["failure"]
    assert "no_such_peer is not installed" in lacks["skipped"]
    assert works["report"]["rows"][0]["rays_per_second"] > 0


def test_each_folder_of_photographs_gets_a_table(tmp_path):
    for name in ("fox", "my drone"):
        (tmp_path / name).mkdir()
        Image.effect_noise((64, 48), 20).save(tmp_path / name / "a.jpg")
    folders = "--photographs", "fox", "--photographs", "my drone/"
    text = run_script(tmp_path, "packing", "--tiny", "--device=cpu", *folders).stdout
    assert "codec_ratios.py fox " in text
    assert "codec_ratios.py 'my drone' " in text
    assert text.count("The store's size") == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ray"], 2, "there is no part ray"),
        (["rays", "--write-docs"], 2, "the docs take all parts"),
        (["--from", "missing.json"], 1, "missing.json"),
    ],
)
def test_mistakes_are_refused(tmp_path, arguments, status, message):
    assert message in run_script(tmp_path, *arguments, status=status).stderr


def test_text_beside_a_table_does_not_become_a_row():
    output = "setting\n| a |\n| --- |\nnote\n\n- one\n- two\n"
    assert publish.paragraphs(output) == "setting\n\n| a |\n| --- |\n\nnote\n\n- one\n- two"
