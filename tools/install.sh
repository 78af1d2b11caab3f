#!/usr/bin/env bash
# Installs or upgrades Lassogate as a service on 64-bit Pi OS Bookworm or Trixie. An upgrade keeps all data.
#
#     sudo tools/install.sh [--console] [--models DIR]
#     sudo tools/install.sh --uninstall [--purge]
#
#     --console     Set the console's password, and open it to the network. Asked at a first install.
#     --models DIR  Take the model files from this folder instead of downloading them.
#     --uninstall   Remove the program and the service, and keep the data.
#     --purge       Also delete everybody who is enrolled, the logs, the keys and the service's user.
set -euo pipefail
umask 022

source=$(realpath "$(dirname "$0")/..")
readonly current=/opt/lassogate releases=/opt/lassogate-releases state=/var/lib/lassogate
readonly cache=/var/cache/lassogate command_cache=/var/cache/lassogate-commands command=/usr/local/bin/lassogate
readonly unit=/etc/systemd/system/lassogate.service sysusers=/etc/sysusers.d/lassogate.conf
readonly packages=(python3-picamera2 python3-gpiozero python3-lgpio python3-evdev python3-numpy python3-venv)

step() { echo "== $*"; }
fail() { echo "error: $1" >&2 && exit "${2:-1}"; }
systemd_runs() { [[ -d /run/systemd/system ]]; } # it does not while an image is being prepared

as_service() {
    (cd / && setpriv --reuid lassogate --regid lassogate --clear-groups env HOME=$state LASSOGATE_STATE=$state \
        LASSOGATE_MODELS=$state/models NUMBA_CACHE_DIR=$cache/numba PIP_NO_CACHE_DIR=1 "$@" </dev/null)
}

install_packages() {
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this system is 32-bit; write the 64-bit Pi OS to the card"
    grep -Eq '^VERSION_CODENAME=(bookworm|trixie)$' /etc/os-release || fail "this is not Pi OS Bookworm or Trixie"
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) == installed ]] && return
    step "Packages from apt"
    apt-get update -qq </dev/null
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" </dev/null >/dev/null ||
        fail "apt could not install ${packages[*]}; some of them are only in Pi OS"
}

# Beside the old one, which goes on running, and stays if anything here fails.
prepare_release() {
    step "The program (a few minutes)"
    mkdir -p $releases
    release=$(mktemp -d "$releases/$(date +%Y%m%d)-XXXX")
    trap 'rm -rf "$release"; echo "Nothing that was installed has been replaced." >&2' EXIT
    chmod 755 "$release"
    /usr/bin/python3 -m venv --system-site-packages "$release"
    # apt's picamera2 is built against the system's numpy, and breaks with any other.
    local numpy
    numpy=$(/usr/bin/python3 -Ic 'import numpy; print(numpy.__version__)')
    "$release/bin/pip" install --quiet --no-cache-dir --prefer-binary --no-warn-conflicts "$source" "numpy==$numpy" </dev/null

    step "The service's user, and the models"
    install -Dm 644 "$source/systemd/lassogate.sysusers" $sysusers
    systemd-sysusers $sysusers 2>/dev/null
    install -d -o lassogate -g lassogate -m 700 $state $cache
    local from=()
    if [[ $models ]]; then # copied, since the service's user may not be able to read it
        install -Dm 644 -t "$release/given-models" "$models"/*.{tflite,onnx} || fail "$models does not hold the models"
        find -L "$models" -maxdepth 1 -name '*.pth' -exec install -m 644 -t "$release/given-models" {} +
        from=(--from "$release/given-models")
    fi
    as_service "$release/bin/lassogate" models fetch "${from[@]}"
    rm -rf "$release/given-models"

    step "Compiling the solver"
    as_service rm -rf $cache/new
    as_service NUMBA_CACHE_DIR=$cache/new "$release/bin/python" -c 'from edge.sparse.warm_up import warm_up; warm_up()'
    trap - EXIT
}

switch_to_release() {
    step "The service"
    if systemd_runs && [[ -f $unit ]]; then systemctl stop lassogate; fi
    rm -rf $current $command_cache
    ln -s "$release" $current
    find $releases -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
    install -d -o lassogate -g lassogate -m 700 $command_cache
    as_service sh -c "rm -rf $cache/numba && cp -a $cache/new/. $command_cache && mv $cache/new $cache/numba"
    install -m 755 "$source/tools/installer/lassogate" $command
    install -m 644 "$source/systemd/lassogate.service" $unit
    [[ -f $state/lassogate.db ]] || as_service $current/bin/lassogate init >/dev/null
}

open_console() {
    until $command console password >/dev/null; do
        [[ -t 0 ]] || return 0
    done
    $command config set console.listen=0.0.0.0 >/dev/null
}

install_all() {
    local is_first=true answer
    [[ -f $unit ]] && is_first=false
    install_packages
    prepare_release
    switch_to_release
    if [[ -t 0 ]] && $is_first && ! $console; then
        read -rp "Open the console to your network, to finish on a phone? [Y/n] " answer
        [[ $answer == [nN]* ]] || console=true
    fi
    if $console; then open_console; fi
    if $is_first; then systemctl --quiet enable lassogate; fi
    if systemd_runs; then
        systemctl daemon-reload
        if systemctl --quiet is-enabled lassogate; then systemctl start lassogate 2>/dev/null || true; fi
    fi
    step "$($command --version) is installed. \`lassogate doctor\` says:"
    $command doctor </dev/null || true
    $command console show 2>/dev/null </dev/null || true
}

uninstall() {
    if [[ -f $unit ]]; then
        if systemd_runs; then systemctl stop lassogate; fi
        systemctl --quiet disable lassogate
    fi
    rm -rf $unit $command $current $releases $cache $command_cache
    if systemd_runs; then systemctl daemon-reload; fi
    if $purge; then
        rm -rf $state $sysusers
        if id lassogate &>/dev/null; then userdel lassogate; fi
        echo "Lassogate and its data are gone. apt's packages stay."
    else
        echo "Lassogate is gone. Its data stay in $state, where a new install finds them; --purge deletes them."
    fi
}

action=install_all console=false purge=false models=
while (($#)); do
    case $1 in
    --console) console=true ;;
    --models) [[ -d ${2-} ]] || fail "--models needs a folder" 2 && models=$2 && shift ;;
    --uninstall) action=uninstall ;;
    --purge) purge=true ;;
    -h | --help) sed -n '2,/^set/s/^# \?//p' "$0" && exit ;;
    *) fail "there is no option $1; see --help" 2 ;;
    esac
    shift
done
if $purge && [[ $action != uninstall ]]; then fail "--purge goes with --uninstall" 2; fi
if [[ -d $current && ! -f $current/pyvenv.cfg || $source/ == "$current"/* ]]; then
    fail "$current holds something else than an installed Lassogate; move it away"
fi
((EUID == 0)) || fail "run this with sudo" 2
$action
