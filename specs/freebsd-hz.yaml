# Does the kernel's clock rate limit one TCP stream on FreeBSD? A report
# from a 500 km gigabit link found that it did, on FreeBSD 5.3. TCP has changed
# since, so expect nothing: this asks the question of your own two hosts.
#
#     runexp plan freebsd-hz.yaml
#     runexp freebsd-hz.yaml --host client=A --host server=B --allow-reboot
#
# Each value of kern.hz is set for one boot only, by nextboot(8). A power cycle
# always brings the normal system back, and so does the experiment's end.

title: kern.hz and the throughput of one TCP stream
description: >
  Throughput by socket buffer at two clock rates, with each rate booted
  several times.

factors:
  hz: [100, 1000]         # takes a reboot, so it changes as seldom as it can
  window: [32KiB, 64KiB, 128KiB, 256KiB, 512KiB]   # shuffled within each boot

hosts:
  client:
    ssh: client.example.net
    sysctl:
      kern.hz: $hz        # a loader tunable; runexp finds that out from the host
  server:
    ssh: server.example.net
    sysctl:
      kern.hz: $hz        # leave this out to vary the sender's clock alone

tests:
  # Like `iperf -c server -w 64k`, but counted at the receiver.
  bulk:
    type: stream
    window: $window
    warmup: 1s
    duration: 10s

# Two boots of the same settings differ more than two runs in one boot, so hz is
# judged by boots. More boots narrow its interval; more repeats hardly do.
boots: 3
repeats: 2                # in each boot

reboot_timeout: 10m       # raise it for a server with slow firmware
