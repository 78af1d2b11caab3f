#!/usr/bin/env bash
# Runs the solver's tests and one recognition on an emulated Cortex-A72, a Pi 4's core, with Pi OS Bookworm's
# Python and numpy. It catches illegal instructions and numerical differences; its times mean nothing.
#
#     tools/emulated_pi.sh SCRATCH    # as root on Debian 12, after `python3 tools/test.py` has made .venv
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(realpath -m "${1:?give a scratch folder}")
host_python=${PYTHON:-$PWD/.venv/bin/python}
root=$scratch/root

if ! command -v qemu-aarch64 >/dev/null || ! command -v mmdebstrap >/dev/null; then
    apt-get update -qq && apt-get install -y -qq --no-install-recommends qemu-user mmdebstrap >/dev/null
fi
if [[ ! -d $root ]]; then
    mkdir -p "$scratch"
    cat /etc/apt/sources.list.d/*.sources |
        mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6,libgomp1 bookworm "$root"
fi
if [[ ! -d $scratch/packages ]]; then
    "$host_python" -m pip install --quiet --target "$scratch/packages" --only-binary=:all: --python-version 3.11 \
        --platform manylinux2014_aarch64 $(printf -- '--platform manylinux_2_%s_aarch64 ' {17..36}) \
        . numpy==1.24.2 pytest scikit-learn
fi

# The emulator passes on the host's /proc/cpuinfo, from which XNNPACK and LLVM would choose their instructions.
mkdir -p "$root/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
    printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
done >"$root/proc/cpuinfo"

on_the_pi() {
    PYTHONPATH=$PWD:$scratch/packages NUMBA_CACHE_DIR=$scratch/numba \
        qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11" "$@"
}

echo "== The solver's tests"
on_the_pi -m pytest -q --noconftest -p no:cacheprovider tests/sparse

echo "== Enrolled here, recognised here and there"
faces=$("$host_python" -c 'from edge.lab.sample_faces import sample_faces; print(max(sample_faces().values(), key=len)[0].parent)')
photos=("$faces"/*)
rm -rf "$scratch/state"
"$host_python" -m edge init --state "$scratch/state" >/dev/null
"$host_python" -m edge enroll Member "${photos[@]:1}" --state "$scratch/state"
"$host_python" -m edge identify "${photos[0]}" --json --state "$scratch/state" | tee "$scratch/here.json"
on_the_pi -m edge identify "${photos[0]}" --json --state "$scratch/state" | tee "$scratch/there.json"
"$host_python" - "$scratch"/{here,there}.json <<'PYTHON'
import json, sys
here, there = (json.load(open(path))["faces"][0] for path in sys.argv[1:])
assert here["name"] == there["name"] == "Member" and abs(here["score"] - there["score"]) < 0.01
PYTHON
