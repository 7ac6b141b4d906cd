"""Workers, clusters and `--resume`: a batch writes the same bytes however it is run."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import LocalCluster
from file_trees import read_tree
from photo_builders import make_color_model, make_spill_image, write_dataset

from slickscope import hyperspectral, photo, radar

TIMEOUT_S = 120
POLL_INTERVAL_S = 0.002
PHOTO_COUNT = 8
LARGE_PHOTO_COUNT = 40
LARGE_IMAGE_COUNT = 320
STAGED_IMAGES = ".*/content/images/*/*.jpg"
COMMANDS = {
    "radar": ["radar", "detect", "radar/recordings"],
    "hyperspectral": ["hyperspectral", "detect", "cubes"],
    "photo": ["photo", "detect", "photos/images", "--model", "photo.zip"],
    "synthesis": [
        *("photo", "synthesize", "photos"),
        *("--count=70", "--size=160x120", "--backgrounds=photos/seas"),
    ],
}


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    radar.simulate(directory / "radar", count=3, scans=2)
    hyperspectral.simulate(directory / "cubes", count=3, size="96x96")
    photo.simulate(directory / "photos", count=PHOTO_COUNT, seas=3, size="160x120")
    make_color_model().save(directory / "photo.zip")
    return directory


@pytest.fixture(autouse=True)
def working_directory(input_directory, monkeypatch):
    """Commands use relative paths, and the cluster's workers start in another directory."""
    monkeypatch.chdir(input_directory)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=100,
    ) as local_cluster:
        yield local_cluster


def count_files(directory, pattern):
    return len(list(directory.glob(pattern)))


def wait_for_files(directory, pattern, count):
    deadline = time.monotonic() + TIMEOUT_S
    while count_files(directory, pattern) < count:
        assert time.monotonic() < deadline
        time.sleep(POLL_INTERVAL_S)


@pytest.mark.parametrize("name", COMMANDS)
def test_output_is_independent_of_workers(run_cli, cluster, tmp_path, name):
    trees = []
    for option in ("--workers=1", "--workers=3", f"--scheduler={cluster.scheduler_address}"):
        directory = tmp_path / str(len(trees))
        status, _, stderr = run_cli(*COMMANDS[name], "-o", directory / "out", option)
        assert status == 0, stderr
        trees.append(read_tree(directory))
    assert len(trees[0]) > 8
    assert trees[0] == trees[1] == trees[2]


@pytest.mark.parametrize("name", ["photo", "synthesis"])
def test_batch_survives_a_killed_worker(run_cli, cluster, input_directory, tmp_path, name):
    if name == "photo":
        (tmp_path / "photos").mkdir()
        source = next(input_directory.glob("photos/images/**/*.jpg"))
        for index in range(LARGE_PHOTO_COUNT):
            os.link(source, tmp_path / f"photos/{index}.jpg")
        command = [*COMMANDS[name], tmp_path / "photos"]
        output_pattern = "out/*/result.json"
        output_count = PHOTO_COUNT + LARGE_PHOTO_COUNT
    else:
        command = [*COMMANDS[name], "--count", LARGE_IMAGE_COUNT]
        output_pattern = STAGED_IMAGES
        output_count = LARGE_IMAGE_COUNT
    assert run_cli(*command, "-o", tmp_path / "local/out")[0] == 0
    cluster.wait_for_workers(2)

    def kill_worker():
        wait_for_files(tmp_path / "cluster", output_pattern, 5)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        return count_files(tmp_path / "cluster", output_pattern)

    with ThreadPoolExecutor() as pool:
        count_at_kill = pool.submit(kill_worker)
        scheduler_option = f"--scheduler={cluster.scheduler_address}"
        status, _, stderr = run_cli(*command, "-o", tmp_path / "cluster/out", scheduler_option)
    assert status == 0, stderr
    assert 0 < count_at_kill.result() < output_count
    assert read_tree(tmp_path / "cluster") == read_tree(tmp_path / "local")


def test_invalid_input_on_a_cluster_does_not_stop_the_batch(run_cli, cluster, tmp_path):
    (tmp_path / "invalid.jpg").write_text("not a photo")
    options = "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address
    status, stdout, stderr = run_cli(*COMMANDS["photo"], tmp_path / "invalid.jpg", *options)
    assert status == 1
    assert len(stdout.splitlines()) == PHOTO_COUNT
    assert "invalid.jpg" in stderr


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGTERM])
def test_interrupted_synthesis_resumes(run_cli, tmp_path, stop_signal):
    command = [*COMMANDS["synthesis"], "--count", LARGE_IMAGE_COUNT, "-o"]
    output = tmp_path / "resumed/out"
    child_command = map(str, [sys.executable, "-m", "slickscope", *command, output])
    with subprocess.Popen(child_command, stderr=subprocess.DEVNULL) as process:
        wait_for_files(output.parent, STAGED_IMAGES, 60)
        process.send_signal(stop_signal)
    assert not output.exists()
    first_image = next(output.parent.glob(".*/content/images/train/0000001.jpg"))
    first_image_time = first_image.stat().st_mtime_ns
    first_image.with_name("0000020.jpg").write_bytes(b"")  # as after a power failure

    status, _, stderr = run_cli(*command, output, "--resume", "--seed", 1)
    assert status == 1
    assert "--seed" in stderr
    with socket.create_server(("127.0.0.1", 0)) as server:
        closed_address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    status, _, stderr = run_cli(*command, output, "--resume", "--scheduler", closed_address)
    assert status == 2
    assert "--scheduler" in stderr
    for _ in range(2):  # the second run finds it complete
        assert run_cli(*command, output, "--resume")[0] == 0
    assert run_cli(*command, output, "--resume", "--count", 5)[0] == 1
    assert (output / "images/train/0000001.jpg").stat().st_mtime_ns == first_image_time
    assert run_cli(*command, tmp_path / "uninterrupted/out")[0] == 0
    assert read_tree(output.parent) == read_tree(tmp_path / "uninterrupted")


def test_interrupted_detection_resumes(run_cli, tmp_path):
    command = [*COMMANDS["hyperspectral"], "-o"]
    output = tmp_path / "resumed"
    assert run_cli(*command, tmp_path / "uninterrupted")[0] == 0
    assert run_cli("hyperspectral", "detect", "cubes/scene002.hdr", "-o", output)[0] == 0
    mask_time = (output / "scene002/mask.png").stat().st_mtime_ns

    status, _, stderr = run_cli(*command, output, "--resume", "--seed", 1)
    assert status == 1
    assert "--seed 0" in stderr
    assert [path.name for path in output.iterdir()] == ["scene002"]
    status, stdout, _ = run_cli(*command, output, "--resume")
    assert status == 0
    assert stdout.count("existing result") == 1
    assert (output / "scene002/mask.png").stat().st_mtime_ns == mask_time
    assert read_tree(output) == read_tree(tmp_path / "uninterrupted")


def test_resume_keeps_a_complete_series(run_cli, tmp_path):
    command = "radar", "detect", "radar/recordings/scene001", "--window=1", "-o", tmp_path / "out"
    assert run_cli(*command)[0] == 0
    assert "existing result" in run_cli(*command, "--resume")[1]
    shutil.rmtree(tmp_path / "out/scene001/0002")
    assert run_cli(*command, "--resume")[0] == 1


def test_resume_rejects_result_of_a_replaced_input(run_cli, input_directory, tmp_path):
    first_photo, second_photo, *_ = sorted(input_directory.glob("photos/images/**/*.jpg"))
    command = "photo", "detect", tmp_path / "a.jpg", "--model", "photo.zip", "-o", tmp_path / "out"
    shutil.copy(first_photo, tmp_path / "a.jpg")
    assert run_cli(*command)[0] == 0
    shutil.copy(second_photo, tmp_path / "a.jpg")
    status, _, stderr = run_cli(*command, "--resume")
    assert status == 1
    assert "have changed" in stderr
    status, stdout, _ = run_cli(*command, "--resume", "--overwrite")
    assert status == 0
    assert "existing result" not in stdout


@pytest.mark.parametrize(
    ("name", "is_deleted"),
    [
        ("cubes/scene001.img", True),
        ("out/scene001/mask.png", True),
        ("out/scene001/mask.tif", False),
    ],
)
def test_resume_rejects_missing_or_truncated_file(run_cli, tmp_path, name, is_deleted):
    shutil.copytree("cubes", tmp_path / "cubes")
    command = "hyperspectral", "detect", tmp_path / "cubes/scene001.hdr", "-o", tmp_path / "out"
    assert run_cli(*command)[0] == 0
    expected_tree = read_tree(tmp_path / "out")
    (tmp_path / name).unlink()
    if not is_deleted:
        (tmp_path / name).touch()
    status, _, stderr = run_cli(*command, "--resume")
    assert status == 1
    assert "--overwrite" in stderr
    if name.startswith("out"):
        assert run_cli(*command, "--resume", "--overwrite")[0] == 0
        assert read_tree(tmp_path / "out") == expected_tree


def test_input_replaced_during_detection_writes_no_result(run_cli, tmp_path, monkeypatch):
    shutil.copytree("cubes", tmp_path / "cubes")
    detect = hyperspectral.detect

    def detect_and_replace_cube(*arguments, **keywords):
        detection = detect(*arguments, **keywords)
        (tmp_path / "cubes/scene002.img").replace(tmp_path / "cubes/scene001.img")
        return detection

    monkeypatch.setattr(hyperspectral, "detect", detect_and_replace_cube)
    cube_path = tmp_path / "cubes/scene001.hdr"
    status, _, stderr = run_cli("hyperspectral", "detect", cube_path, "-o", tmp_path / "out")
    assert status == 1
    assert "scene001.img changed" in stderr
    assert not (tmp_path / "out").exists()


def test_synthesis_does_not_resume_with_other_labels(run_cli, tmp_path):
    image, mask = make_spill_image()
    command = "photo", "synthesize", tmp_path / "set", "--count", 2, "--size", "64x48", "--resume"
    for labels, expected_status in ((mask, 0), (np.roll(mask, 9, axis=1), 1)):
        write_dataset(tmp_path / "set", [(image, labels)])
        status, _, _ = run_cli(*command, "--backgrounds", "photos/seas", "-o", tmp_path / "out")
        assert status == expected_status


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_unavailable_device_is_rejected(run_cli, tmp_path, device):
    status, _, stderr = run_cli(*COMMANDS["radar"], "-o", tmp_path / "out", "--device", device)
    assert status == 2
    assert "--device" in stderr
    assert device in stderr
    assert run_cli(*COMMANDS["radar"], "-o", tmp_path / "out", "--device", "cpu")[0] == 0
