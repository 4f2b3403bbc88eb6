title: Do the built-in stream, iperf and iperf3 agree?
description: >
  One TCP stream fills a 100 Mbit/s link, measured at the receiver by each tool
  in turn. Headers leave 94.1 Mbit/s for payload. Where netperf is installed,
  add it with --set tool=builtin,iperf,iperf3,netperf.

factors:
  tool: [builtin, iperf, iperf3]

lab:
  rate: 100Mbit/s
  rtt: 10ms

tests:
  bulk:
    type: stream
    tool: $tool
    duration: 5s

repeats: 3

expect:
  - {metric: throughput, versus: {tool: builtin}, between: [0.95, 1.05]}
  - {metric: throughput, between: [89Mbit/s, 95Mbit/s]}
