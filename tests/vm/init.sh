#!/bin/bash
# A guest's first process. Runs each check as root in an empty folder, says how it went, and powers off.
export PATH=/usr/bin HOME=/tmp
/usr/bin/busybox --install -s /usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
printf '%s\n' root:x:0:0::/tmp:/bin/bash user:x:1000:1000::/tmp:/bin/bash >/etc/passwd

# Emulated interrupts are so slow that the kernel would otherwise cut the sample rate.
sysctl -qw kernel.perf_cpu_time_max_percent=0
paranoid_level=$(sysctl -n kernel.perf_event_paranoid)

echo
for check in /checks/*.sh; do
	name=$(basename "$check" .sh)
	sysctl -qw kernel.perf_event_paranoid="$paranoid_level"
	mkdir -m 777 "/tmp/$name"
	cd "/tmp/$name" || break
	echo "== running $name"
	SECONDS=0
	# The pipe keeps the programs from taking the console for a user's terminal.
	bash -c "source /support.sh; source $check" </dev/null 2>&1 | cat
	if ((PIPESTATUS[0] == 0)); then verdict=passed; else verdict=failed; fi
	printf '\n%s s\n== %s %s\n' $SECONDS $verdict "$name"
	cd / && rm -rf "/tmp/$name"
done
echo '== finished'
poweroff -f
