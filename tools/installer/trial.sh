#!/usr/bin/env bash
# Tries tools/install.sh in a Debian root that debootstrap makes and systemd-nspawn boots: an install, a grant by
# the service, an upgrade, and both ways to uninstall. With TESTS, it also runs those in the installed environment.
#
#     tools/installer/trial.sh bookworm|trixie SCRATCH [TESTS...]    # as root, after `python3 tools/test.py`
set -euo pipefail
cd "$(dirname "$0")/../.."
release=${1:?give a Debian release} root=$(realpath -m "${2:?give a scratch folder}")/$1
shift 2

if [[ ! -d $root.base ]]; then
    mkdir -p "$(dirname "$root")"
    debootstrap --variant=minbase --include=systemd,ca-certificates,sudo,curl "$release" "$root.new" >/dev/null
    mv "$root.new" "$root.base"
fi
rm -rf "$root" && cp -a "$root.base" "$root"
install -d "$root"/srv/{lassogate,packages} "$root/etc/apt/sources.list.d"
git ls-files -z --cached --others --exclude-standard | tar --null -cT - --ignore-failed-read | tar -xC "$root/srv/lassogate"
cp /etc/hosts "$root/etc/" && cp /etc/ssl/certs/ca-certificates.crt "$root/srv/host-authorities.crt"
cp -r ~/.cache/lassogate/test-models "$root/srv/models"
LASSOGATE_MODELS=$root/srv/models "${PYTHON:-.venv/bin/python}" -m tools.installer.props "$root/srv"

# Stand-ins for what only Pi OS has, or Debian only for ARM.
for package in python3-{picamera2,lgpio,gpiozero}; do
    install -d -m 755 "$root/srv/build/$package/DEBIAN"
    control=$(printf 'Package: %s\nVersion: 0\nArchitecture: all\nMaintainer: none\nDepends: python3-numpy\nDescription: stand-in' "$package")
    echo "$control" >"$root/srv/build/$package/DEBIAN/control"
    [[ $package != *picamera2 ]] || install -Dm 644 -t "$root/srv/build/$package/usr/lib/python3/dist-packages" tools/installer/picamera2.py
    dpkg-deb --build "$root/srv/build/$package" "$root/srv/packages/$package.deb" >/dev/null
    deb=$root/srv/packages/$package.deb
    printf '%s\nFilename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' "$control" "$package" "$(stat -c %s "$deb")" \
        "$(sha256sum <"$deb" | cut -d' ' -f1)" >>"$root/srv/packages/Packages"
done
echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list.d/stand-ins.list"

cat >"$root/etc/systemd/system/trial.service" <<UNIT
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=exit
FailureAction=exit
[Service]
Type=oneshot
Environment=PIP_CERT=/srv/host-authorities.crt HOME=/root LANG=C.UTF-8
ExecStart=/srv/lassogate/tools/installer/steps.sh $*
StandardOutput=append:/srv/trial.log
UNIT
systemd-nspawn --quiet --register=no --keep-unit --link-journal=no --console=passive --directory "$root" \
    /lib/systemd/systemd --unit=trial.service >"$root.boot.log" 2>&1 || true
cat "$root/srv/trial.log" || cat "$root.boot.log"
tail -n 1 "$root/srv/trial.log" | grep -qx "All steps passed"
