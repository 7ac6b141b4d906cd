"""A script that reruns a command over its previous output, with SIGKILL or a write error each time.

Every run is a fork, so that the libraries are imported once.
"""

import hashlib
import json
import os
import random
import resource
import shutil
import signal
import sys
from pathlib import Path

# The unused imports are preloaded for the forks.
import cv2  # noqa: F401
import rasterio  # noqa: F401

import slickscope.core.schema
import slickscope.segmentation.inference.runtime  # noqa: F401
from slickscope.cli import main

FILE_SYSTEM_EVENTS = ("os.rename", "os.mkdir", "os.remove", "os.rmdir")
NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo")
# The child writes this to stderr for each change to the file system.
CHANGE_MARKER = "\0"
SMALL_FILE_LIMIT_BYTES = 64


def run_command(arguments, output_directory, kill_at_change=None, max_file_bytes=None):
    """Return the exit status, stderr and the number of changes to the file system."""
    read_descriptor, write_descriptor = os.pipe()
    if child_pid := os.fork():
        os.close(write_descriptor)
        with os.fdopen(read_descriptor) as pipe:
            stderr = pipe.read()
        return {
            "status": os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]),
            "stderr": stderr.replace(CHANGE_MARKER, ""),
            "change_count": stderr.count(CHANGE_MARKER),
        }
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(write_descriptor, 2)
    sys.dont_write_bytecode = True
    install_audit_hook(output_directory, kill_at_change)
    if max_file_bytes:  # like a full disk, this lets a write begin and then fails it
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    return main([argument.replace("OUT", str(output_directory)) for argument in arguments])


def install_audit_hook(output_directory, kill_at_change):
    change_count = 0

    def handle_event(event, event_arguments):
        nonlocal change_count
        if event in NETWORK_EVENTS:
            os.write(2, b"Traceback: the command accessed the network")
        opens_for_writing = event == "open" and event_arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event not in FILE_SYSTEM_EVENTS and not opens_for_writing:
            return
        # `rmtree` removes files by their bare names. Temporary files elsewhere are ignored.
        if str(output_directory) in str(event_arguments[0]) or os.sep not in str(
            event_arguments[0]
        ):
            os.write(2, CHANGE_MARKER.encode())
            change_count += 1
            if change_count == kill_at_change:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(handle_event)


def list_files(root):
    return sorted(filter(Path.is_file, root.rglob("*") if root.is_dir() else [root]))


def hash_outputs(output_directory):
    """Return the digests of each visible output's files."""
    return {
        output.name: {
            str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in list_files(output)
        }
        for output in output_directory.iterdir()
        if not output.name.startswith(".")
    }


def inject_faults(directory, old_arguments, new_arguments, kill_count):
    output_directory = directory / "output"
    backup_directory = directory / "backup"

    def overwrite_old_output(**fault_options):
        shutil.rmtree(output_directory)
        shutil.copytree(backup_directory, output_directory)
        run = run_command([*new_arguments, "--overwrite"], output_directory, **fault_options)
        return run | {"outputs": hash_outputs(output_directory)}

    output_directory.mkdir()
    old_run = run_command(old_arguments, output_directory)
    old_run["outputs"] = hash_outputs(output_directory)
    shutil.copytree(output_directory, backup_directory)
    new_run = overwrite_old_output()
    max_size_bytes = max((path.stat().st_size for path in list_files(output_directory)), default=0)
    change_numbers = range(1, new_run["change_count"] + 1)
    kill_points = random.Random(0).sample(change_numbers, min(kill_count, len(change_numbers)))
    size_limits = SMALL_FILE_LIMIT_BYTES, max_size_bytes // 2
    return {
        "old": old_run,
        "new": new_run,
        "killed": [overwrite_old_output(kill_at_change=change) for change in kill_points],
        "disk_full": [overwrite_old_output(max_file_bytes=limit) for limit in size_limits],
    }


if __name__ == "__main__":
    directory_name, *parameters = json.loads(sys.argv[1])
    print(json.dumps(inject_faults(Path(directory_name), *parameters)))
