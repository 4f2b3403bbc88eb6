# Has a small UDP round trip become slower from one kernel to the next? This
# boots each kernel on one host, and times round trips over its loopback.
#
#     runexp kernels.yaml --host machine=HOST --set kernel=OLD,NEW --allow-reboot
#
# Each kernel is booted once only, by GRUB or nextboot(8). A power cycle always
# brings the default back, and so does the experiment's end.

title: Loopback UDP round trips by kernel
description: >
  The time to send one byte to another process over loopback UDP and get one
  back, on each kernel.

factors:
  # On Linux, installed releases as `uname -r` prints them. On FreeBSD, folders
  # in /boot, such as kernel.old and kernel. `runexp check` lists them if it
  # meets a name that the host lacks. The first is the baseline.
  kernel: [6.1.0-28-amd64, 6.12.9-amd64]

hosts:
  machine:
    ssh: machine.example.net
    kernel: $kernel
    # cmdline: mitigations=off    # on Linux, more parameters for the same boot
    cpus: [0]             # one CPU, or the figure depends on where each end runs

tests:
  # Like netperf's UDP_RR and lmbench's lat_udp; `tool: netperf` would use that.
  udp:
    type: rr
    protocol: udp
    from: machine
    to: machine
    request: 1B
    response: 1B
    warmup: 500ms
    duration: 5s

# Memory layout, and with it latency, changes at every boot, so a kernel is
# judged by its boots and not by its runs.
boots: 3
repeats: 3                # in each boot
