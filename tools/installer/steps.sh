#!/usr/bin/env bash
# What trial.sh does inside its root, as the owner of a new Pi would.
set -Eeuo pipefail
trap 'echo "Failed: $BASH_COMMAND"; journalctl -u lassogate --no-pager | tail -n 20' ERR
installer=/srv/lassogate/tools/install.sh

as_owner() { runuser -u owner -- sh -c "cd && $1"; }
has() { grep -q -- "$1" <<<"$2"; }
await_grants() {
    for _ in {1..60}; do
        (($(lassogate events --type granted --name Zoë | wc -l) >= $1)) && return
        sleep 1
    done
    return 1
}

useradd --create-home owner && chmod 700 ~owner && cp -r /srv/photos ~owner/
echo 'owner ALL=NOPASSWD: ALL' >/etc/sudoers.d/owner

echo "-- A first install"
echo "correct horse" | $installer --console --models /srv/models
systemctl is-active lassogate
has 'numpy.*/usr/lib/python3/dist-packages' "$(/opt/lassogate/bin/python -c 'import numpy; print(numpy)')"
compiled=$(stat -c %Y /var/cache/lassogate/numba/*/*.nbi)
as_owner 'lassogate enroll Zoë photos/* --allow && lassogate config set door.factors=face'
install -o lassogate /srv/stand-ins/*MiniFASNet*.tflite /var/lib/lassogate/models
systemctl restart lassogate
await_grants 1
[[ $compiled == "$(stat -c %Y /var/cache/lassogate/numba/*/*.nbi)" ]] # the cache was warm

echo "-- The console, with an upload inside the unit's sandbox"
browse() { curl -fsS --retry 5 --retry-connrefused --cacert /var/lib/lassogate/console.pem -b /tmp/jar -c /tmp/jar "https://localhost:8470$1" "${@:2}"; }
browse /sign-in -d 'password=correct horse'
token=$(browse /people | sed -n 's/.*csrf-token" content="\(.*\)".*/\1/p')
browse /enrol/upload -H "X-CSRF-Token: $token" -F name=Twin -F person_id= -F force=yes -F files=@/srv/camera/0.png
has Twin "$(browse /people)"
as_owner 'lassogate people erase Twin && echo "another passphrase" | lassogate backup - >door.backup'

echo "-- Without a camera: for longer than the watchdog waits, and from the start"
mkdir /etc/systemd/system/lassogate.service.d
printf '[Service]\nWatchdogSec=5\n' >/etc/systemd/system/lassogate.service.d/trial.conf
systemctl daemon-reload
outlive_the_camera() {
    local daemon
    daemon=$(systemctl show --property MainPID lassogate)
    sleep 10
    has camera_lost "$(lassogate events --type camera_lost --type camera_restored --last 1)"
    browse /sign-in >/dev/null
    mv /srv/unplugged /srv/camera
    sleep 3
    has camera_restored "$(lassogate events --type camera_lost --type camera_restored --last 1)"
    [[ $daemon == "$(systemctl show --property MainPID lassogate)" ]]
}
systemctl restart lassogate && sleep 1 && mv /srv/camera /srv/unplugged
outlive_the_camera
mv /srv/camera /srv/unplugged && systemctl restart lassogate
outlive_the_camera
rm -r /etc/systemd/system/lassogate.service.d
systemctl daemon-reload

echo "-- An upgrade that fails, and one that works"
mv /srv/lassogate/README.md /tmp
if $installer 2>/dev/null; then false; fi
mv /tmp/README.md /srv/lassogate
systemctl is-active lassogate
grants=$(lassogate events --type granted --name Zoë | wc -l)
$installer
has Zoë "$(lassogate people list)"
[[ $(find /opt/lassogate-releases -mindepth 1 -maxdepth 1 | wc -l) == 1 ]]
await_grants $((grants + 1))

echo "-- A restore"
systemctl stop lassogate
as_owner 'lassogate people remove Zoë && echo "another passphrase" | lassogate restore door.backup --replace'
has Zoë "$(lassogate people list)"

if (($#)); then
    echo "-- Tests, on $(python3 --version)"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends mosquitto libfaketime openssl >/dev/null
    /opt/lassogate/bin/pip install --quiet "/srv/lassogate[test]" "numpy==$(python3 -c 'import numpy; print(numpy.__version__)')"
    mkdir -p ~/.cache/lassogate && cp -r /srv/models ~/.cache/lassogate/test-models
    dpkg --purge --force-depends python3-picamera2 >/dev/null # the tests bring their own
    (cd /srv/lassogate && /opt/lassogate/bin/python -m pytest -q --numprocesses=2 "$@")
fi

echo "-- Uninstalling"
$installer --uninstall
[[ -f /var/lib/lassogate/lassogate.db && ! -e /opt/lassogate ]]
$installer --uninstall --purge
[[ -z $(find /etc /opt /usr/local /var/lib /var/cache -name '*lassogate*') ]]
if id lassogate 2>/dev/null; then false; fi
echo "All steps passed"
