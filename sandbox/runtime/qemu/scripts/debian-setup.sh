# Runs as root in the new Debian system. BERTH_KEY is the public key that may log in.
echo berth >/etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 berth\n::1 localhost\n' >/etc/hosts
echo '/dev/vda / ext4 defaults,discard,noatime 0 0' >/etc/fstab
# Only the machine that installs agents gets an answer from QEMU's name server.
rm -f /etc/resolv.conf
printf 'nameserver 10.0.2.3\noptions timeout:2 attempts:1\n' >/etc/resolv.conf
printf '[Match]\nType=ether\nDriver=virtio_net\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\nLinkLocalAddressing=no\n' >/etc/systemd/network/berth.network

useradd --create-home --uid 1000 --shell /bin/bash agent
cat >/etc/sudoers.d/agent <<'END'
agent ALL=(ALL) NOPASSWD:ALL
Defaults !fqdn
Defaults env_keep += "http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY"
Defaults env_keep += "SSL_CERT_FILE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CURL_CA_BUNDLE PIP_CERT"
END
chmod 0440 /etc/sudoers.d/agent
ln -s /usr/bin/python3 /usr/local/bin/python

install -d -m 700 /root/.ssh
echo "$BERTH_KEY" >/root/.ssh/authorized_keys
printf '%s\n' 'AuthenticationMethods publickey' 'HostKey /etc/ssh/ssh_host_ed25519_key' >/etc/ssh/sshd_config.d/berth.conf

systemctl enable systemd-networkd.service ssh.service
systemctl set-default multi-user.target
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer \
	getty-static.service ldconfig.service serial-getty@.service systemd-networkd-wait-online.service systemd-firstboot.service
mkdir -p /etc/systemd/system.conf.d
printf '[Manager]\nDefaultTimeoutStopSec=10s\n' >/etc/systemd/system.conf.d/berth.conf
