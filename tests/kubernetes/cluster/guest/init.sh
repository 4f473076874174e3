#!/bin/sh
# The guest's first process, with this folder and the payload at /mnt.
set -eu
export PATH=/usr/sbin:/usr/bin

mount -t proc proc /proc
rm /etc/cni/net.d/*
cp -r /mnt/etc /
echo node >/etc/hostname
echo 1 >/proc/sys/kernel/yama/ptrace_scope # as on Ubuntu and GKE
modprobe -a virtio_net virtio_console overlay veth
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
ip route add default via 10.0.2.2
cat >/etc/systemd/system/agent.service <<END
[Unit]
Requires=dbus.service
After=dbus.service
[Service]
Environment=HOME=/root
LogLevelMax=notice
ExecStart=/usr/sbin/qemu-ga --logfile=/dev/null --path=$(echo /dev/vport*p1)
END
exec /usr/lib/systemd/systemd
