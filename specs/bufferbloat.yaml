# What a large queue does to everyone else's latency. Run it with
#
#     runexp bufferbloat.yaml
#
# in the lab, which needs Linux but no root.

title: Latency under load against queue size
description: >
  An upload fills the queue of a 20 Mbit/s bottleneck while a ping crosses it.
  How much delay does each size of queue add, and what throughput does it buy?

# A queue can be given in bytes, packets (100p), bandwidth-delay products (2bdp)
# or, as here, the time that it takes to drain.
factors:
  queue: [5ms, 20ms, 80ms, 320ms]

# With no `hosts` key there are two lab hosts, client and server.
lab:
  rtt: 20ms
  rate: 20Mbit/s
  queue: $queue

tests:
  loaded:
    # A test's flows run at the same time, and inherit its keys.
    warmup: 2s            # lets slow start end and the queue fill
    duration: 5s
    flows:
      upload:
        type: stream
        congestion: cubic # it grows until the queue overflows
      ping:
        type: ping        # a UDP echo, which needs no root
        interval: 20ms

repeats: 3

# Claims. One that fails is named in the summary, and makes the exit status 1.
expect:
  # A queue of one round trip is enough to fill the link...
  - {test: loaded, flow: upload, metric: throughput, where: {queue: 20ms}, above: 17Mbit/s}
  # ...so sixteen times as much buys nothing. With `versus` the claim is on a ratio.
  - {test: loaded, flow: upload, metric: throughput, where: {queue: 320ms}, versus: {queue: 20ms}, between: [0.9, 1.1]}
  # It only makes the ping wait.
  - {test: loaded, flow: ping, metric: rtt_p50, where: {queue: 320ms}, versus: {queue: 20ms}, above: 3}
