title: A small result folder in format 1
factors:
  window: [32KiB, 64KiB]
hosts:
  client:
  server: {initcwnd: 10}
lab: {rtt: 10ms, rate: 10Mbit/s}
tests:
  load:
    duration: 300ms
    flows:
      bulk: {type: stream, window: $window}
      probe: {type: ping, interval: 50ms}
  script:
    type: command
    run: test "$window" = 32768 && echo "took 5 ms"
    metrics: {took: {pattern: 'took (\d+) ms', unit: ms, better: lower}}
repeats: 2
seed: 1
expect: [{test: load, flow: bulk, metric: throughput, below: 20Mbit/s}]
