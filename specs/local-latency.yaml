# The table of local communication latencies that lmbench made famous, measured
# on this machine with nothing installed. Run it with
#
#     runexp local-latency.yaml
#
# or on another machine with
#
#     runexp local-latency.yaml --host client=a.example
#
# and set two result folders side by side with `runexp compare`.

title: Local communication latencies
description: >
  What does it cost two processes on one host to switch, to exchange a byte over
  a pipe or a socket, and to open a TCP connection?

# A factor need not be a number. Each test runs once for every level of the
# factors that it uses, so `round_trip` below is four measurements.
factors:
  protocol: [pipe, unix, udp, tcp]

# `local` is the machine that runexp runs on, reached without SSH. With both
# ends on one CPU, a round trip is the kernel's own work and two switches.
# Without `cpus` it is mostly the time that an idle CPU takes to wake. macOS
# cannot pin a process, so remove the line there.
hosts:
  client:
    ssh: local
    cpus: [0]

tests:
  # One switch between two processes that pass a token: lmbench's "2p/0K".
  switch:
    type: ctxsw
    processes: 2
    footprint: 0          # memory that each reads on its turn; try 16KiB
    duration: 1s

  # One byte there and one byte back, each exchange timed.
  round_trip:
    type: rr
    to: client            # the same as `from`: two processes, over loopback
    protocol: $protocol
    warmup: 100ms         # not counted
    duration: 1s

  # The three-way handshake, as the client sees it.
  connect:
    type: connect
    to: client
    duration: 1s

  # The table's two RPC columns are left to lmbench, if it is installed:
  # rpc_udp: {type: rr, to: client, tool: lmbench, protocol: rpc-udp}
  # rpc_tcp: {type: rr, to: client, tool: lmbench, protocol: rpc-tcp}

repeats: 5
