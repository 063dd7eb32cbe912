#!/bin/sh
# Installs the robot's daemon on 64-bit Raspberry Pi OS (Bookworm or later), from this checkout:
#   sudo deploy/install-pi.sh deploy/irobot.toml
# Run it again to upgrade. It never overwrites /etc/toddle/robot.toml.
set -eu

deploy=$(dirname "$(readlink -f "$0")")
config=/etc/toddle/robot.toml
fail() { echo "install-pi.sh: $1" >&2; exit 1; }

[ "$(id -u)" = 0 ] || fail "run it with sudo"
[ "$(getconf LONG_BIT)" = 64 ] || fail "it needs the 64-bit Raspberry Pi OS"
[ -f "$config" ] || [ -f "${1:-}" ] || fail "name the robot's file, such as $deploy/irobot.toml"

apt-get update
apt-get install -y --no-install-recommends python3-venv python3-picamera2 python3-pyaudio

# Picamera2 comes only from apt, and breaks under any NumPy but the one that it was built with.
python3 -m venv --system-site-packages /opt/toddle
numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
/opt/toddle/bin/pip install --prefer-binary -r "$deploy/onboard-requirements.txt" "numpy==$numpy"
/opt/toddle/bin/pip install --no-deps --force-reinstall "$deploy/.."

id toddle >/dev/null 2>&1 ||
    useradd --system --create-home --home-dir /var/lib/toddle --groups audio,dialout,video toddle
[ -f "$config" ] || install -D -m 640 -g toddle "$1" "$config"
install -m 644 "$deploy/toddle-onboard.service" /etc/systemd/system/
systemctl daemon-reload
systemctl enable toddle-onboard
systemctl try-restart toddle-onboard

cat <<END
Installed. Next:
  sudoedit $config
  sudo -u toddle /opt/toddle/bin/toddle pair join
  sudo -u toddle /opt/toddle/bin/toddle doctor $config
  sudo systemctl start toddle-onboard
END
