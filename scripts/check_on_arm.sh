#!/usr/bin/env bash
# Run the trainer's tests and a CLASS spectrum on aarch64, under qemu-user.
#
#     apt install qemu-user g++-aarch64-linux-gnu
#     scripts/check_on_arm.sh [FOLDER]
#
# It needs Debian 12, and a `python` that has friedmann. FOLDER (1 GB) keeps the ARM Python and its
# packages for the next run. Nothing else on the machine is changed.
set -euo pipefail
arm="$(realpath -m "${1:-$(mktemp -d)}")"
cd "$(dirname "$0")/.."

if [ ! -d "$arm/root" ]; then
    mkdir -p "$arm/apt/lists/partial" "$arm/apt/archives/partial"
    touch "$arm/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
        -o "Dir::State=$arm/apt" -o "Dir::State::status=$arm/apt/status" -o "Dir::Cache=$arm/apt")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3.11 libstdc++6
    for package in "$arm"/apt/archives/*.deb; do dpkg-deb -x "$package" "$arm/unpacked"; done
    mv "$arm/unpacked" "$arm/root"
fi
if [ ! -d "$arm/packages" ]; then
    python -m pip install -q --no-compile --target "$arm/packages" --python-version 3.11 --only-binary :all: \
        --platform manylinux2014_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
        numpy scipy llvmlite jax optax safetensors platformdirs rich threadpoolctl pytest hypothesis
fi

# A script at $1 that runs the ARM program $2, and that the program takes for itself.
emulate() {
    printf '#!/bin/bash\nexec qemu-aarch64 -cpu neoverse-n1 -L %q -0 "$0" %q "$@"\n' "$arm/root" "$2" >"$1"
    chmod +x "$1"
}

echo "A spectrum on ARM, against this machine's"
on_arm=(env FRIEDMANN_CACHE="$arm/cache" CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++)
built="$("${on_arm[@]}" python -c 'from friedmann.theory.solver.build import ensure_built; print(ensure_built())')"
[ -e "$built/aarch64" ] || mv "$built/solver" "$built/aarch64"
emulate "$built/solver" "$built/aarch64"
python - "$arm/cache" <<'END'
import os
import sys

import friedmann as fr
from friedmann.theory.solver.request import run
from friedmann.theory.spectra import requests

(request,) = requests(fr.load_model("cpl"), {"w0": -0.8, "wa": -0.6, "Omega_k": -0.01})
here = run(request, time_limit=120)
os.environ["FRIEDMANN_CACHE"] = sys.argv[1]
there = run(request, time_limit=1200)
print(there)
worst = abs(there.d_ell / here.d_ell - 1)[[0, 2, 3, 4]].max()
print(f"TT, EE, BB and PP differ by at most {worst:.1e}")
sys.exit(not worst < 3e-4)
END

echo "The trainer's tests on ARM"
emulate "$arm/python" "$arm/root/usr/bin/python3.11"
export PYTHONHOME="$arm/root/usr" PYTHONPATH="$PWD/src:$arm/packages" PYTHONPYCACHEPREFIX="$arm/bytecode"
"$arm/python" -c 'import platform; assert platform.machine() == "aarch64"'
"$arm/python" -m pytest -q -p no:cacheprovider tests/networks/test_trainer.py
