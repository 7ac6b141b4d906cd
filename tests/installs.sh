#!/usr/bin/env bash
# Tests the installation from a git URL and from a wheel, with the newest allowed libraries.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

create_environment() {
    "${PYTHON:-python3.14}" -m venv "$1"
    PATH=$work_directory/$1/bin:$PATH
}

# Checks that a command fails with an installation hint for the extra, and then installs the extra.
install_required_extra() {
    local hint="pip install \".[$1]\""
    if timeout 60 "${@:2}" 2>stderr.txt || ! grep -qF "$hint" stderr.txt; then
        echo "without $1, expected the hint $hint, and got: $(cat stderr.txt)" >&2
        exit 1
    fi
    pip install --quiet "$(echo ./slickscope-*.whl)[$1]"
}

create_environment from-git
pip install --quiet "slickscope[cluster] @ git+file://$checkout"
slickscope demo -o git-demo

create_environment from-wheel
pip wheel --quiet --no-deps "$checkout"
pip install --quiet slickscope-*.whl
slickscope demo -o demo
slickscope photo simulate -o photos --count 8 --seas 4

install_required_extra app slickscope app --port 0
python - <<'EOF'
import re, subprocess, urllib.request

with subprocess.Popen(["slickscope", "app", "--port", "0"], stdout=subprocess.PIPE, text=True) as app:
    try:
        address = re.search(r"http://\S+", app.stdout.readline())[0]
        assert b"Synthesis studio" in urllib.request.urlopen(address).read()
    finally:
        app.terminate()
EOF

install_required_extra cluster slickscope photo synthesize photos --count 4 -o set --scheduler 127.0.0.1:0
python - <<'EOF'
from distributed import LocalCluster
from slickscope import photo

loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with LocalCluster(processes=False, protocol="tcp", **loopback) as cluster:
    photo.synthesize("photos", "set", count=4, scheduler=cluster.scheduler_address)
EOF

install_required_extra train slickscope photo train photos -o photo.zip --steps 20
slickscope photo train photos -o photo.zip --steps 20
slickscope photo detect photos/images --model photo.zip -o results

# Where GitHub cannot be reached, rembg must at least load, and report the failed download.
mkdir plain && cp photos/images/*.jpg plain
install_required_extra matting slickscope photo synthesize plain --method paper --count 2 -o cut
slickscope photo synthesize plain --method paper --count 2 -o cut 2>stderr.txt || grep "could not download" stderr.txt
echo "Every install works."
