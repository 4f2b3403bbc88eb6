# Who gets what when streams share a bottleneck. Run it with
#
#     runexp fairness.yaml
#
# in the lab, which needs Linux but no root. Each stream gets a `share`, and the
# flow total_up holds their summed throughput and Jain's fairness index: 1 when
# two are equal, 0.5 when one has everything.

title: Fairness between congestion controls, and between round trips
description: >
  How does a CUBIC stream share a 50 Mbit/s bottleneck with a rival that joins
  it, and how do two CUBIC streams share it when one comes from further away?

# Where BBR is loaded (`modprobe tcp_bbr`), try --set rival=cubic,reno,bbr.
factors:
  rival: [cubic, reno]

# Any number of roles. The bottleneck lies between the server and all the others.
hosts:
  near:
  far:
  server:

lab:
  rtt: {near: 10ms, far: 40ms}   # from each role to the server
  rate: 50Mbit/s
  queue: 20ms                    # the time that a full queue takes to drain

tests:
  # Two algorithms on the same path.
  algorithms:
    # The flows inherit these keys, and may override them.
    type: stream
    from: near
    warmup: 2s
    duration: 8s
    flows:
      incumbent: {congestion: cubic, warmup: 3s}
      # It starts a second into the test. Shares and fairness come from the time
      # in which every stream is past its warm-up and not yet over.
      newcomer: {congestion: $rival, start: 1s}

  # One algorithm on two paths. This test uses no factor, so it runs once a round.
  distances:
    type: stream
    congestion: cubic
    warmup: 2s
    duration: 8s
    flows:
      short: {from: near}
      long: {from: far}

# Shares settle slowly. For figures to publish, make the durations a minute and
# try --repeats 10.
repeats: 3

expect:
  # A claim without `where` must hold at every level: together they fill the link.
  - {test: algorithms, flow: total_up, metric: throughput, above: 45Mbit/s}
  - {test: distances, flow: total_up, metric: throughput, above: 45Mbit/s}
