# In February 2010 Rick Jones posted netperf histograms to the IETF's tcpm list.
# Over a path of 120 ms, a 16 KiB reply took 100 to 200 ms with
# tcp_slow_start_after_idle off at the server, and 300 to 400 ms with it on.
# This repeats that test with the initial window of the time, 3 segments, and
# with today's 10.

title: Does slow start after idle delay replies?
description: >
  A client asks for 16 KiB, waits a second, and asks again. With slow start
  after idle, the server begins each reply from its initial window.

factors:
  idle_restart: [0, 1]
  initial_window: [3, 10]

hosts:
  client:
  server:
    sysctl:
      net.ipv4.tcp_slow_start_after_idle: $idle_restart
    initcwnd: $initial_window   # segments, on the route to the client

lab:
  rtt: 120ms

tests:
  fetch:
    type: rr
    from: client          # these two are the defaults
    to: server
    request: 128B
    response: 16KiB       # 12 segments
    idle: 1s              # three retransmission timeouts
    count: 5
    congestion: reno      # BBR would ignore the sysctl

repeats: 3

# Claims on the mean of a metric over the repeats. A claim must hold in every
# cell that matches its `where`; if one does not, runexp exits with status 1.
expect:
  # The post's two findings: one round trip, and three (3 + 6 + 3 segments).
  - {test: fetch, metric: latency_p50, where: {idle_restart: 0}, between: [100ms, 200ms]}
  - {test: fetch, metric: latency_p50, where: {idle_restart: 1, initial_window: 3}, between: [300ms, 400ms]}

  # Today it takes two (10 + 2 segments). With `versus`, the bounds are on the
  # ratio to the cell that differs in those levels alone.
  - test: fetch
    metric: latency_p50
    where: {idle_restart: 1, initial_window: 10}
    versus: {idle_restart: 0}
    between: [1.8, 2.2]
