groups:
  - name: sluice
    rules:
      - alert: SluiceStoreUnavailable
        expr: sluice_store_available == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so its limits follow on-store-failure"
          description: The cause is in the node's log and at /actuator/health.
      - alert: SluiceStoreSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(sluice_store_calls_seconds_bucket[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis takes over 50 ms for 1 % of the calls from {{ $labels.instance }}"
      - alert: SluiceBreakerOpen
        expr: max by (breaker) (max_over_time(sluice_breaker_state[1m]) == 2)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Breaker {{ $labels.breaker }} keeps opening"
      - alert: SluiceBreakerForced
        expr: sluice_breaker_state >= 3
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Breaker {{ $labels.breaker }} on {{ $labels.instance }} was forced and has not been released"
      - alert: SluiceRouteMostlyRefused
        expr: |
          sum by (route) (rate(sluice_requests_seconds_count{outcome="refused"}[5m]))
            / sum by (route) (rate(sluice_requests_seconds_count[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Limits refuse over half the requests on route {{ $labels.route }}"
      - alert: SluiceCannotDecide
        expr: sum by (route, limit) (rate(sluice_decisions_total{outcome="unavailable"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Limit {{ $labels.limit }} on route {{ $labels.route }} answers 503: its store is down"
      - alert: SluiceConfigurationRejected
        expr: sluice_config_rejected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its changed file, and would not start on it"
      # Every node reports the same queues, so these take the maximum and fire once.
      - alert: SluiceQueueBehind
        expr: max by (job) (sluice_queue_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A queued request has waited for over 15 minutes
          description: /actuator/queues says whether a queue is stalled. After 24 hours a request becomes a dead letter.
      - alert: SluiceQueueNearlyFull
        # The size is the default of sluice.queue.max-size.
        expr: max by (job) (sluice_queue_bytes) > 0.8 * 256 * 1024 * 1024
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The queues are over 80 % full, and will refuse requests when they are full
      - alert: SluiceQueueNotAccepting
        expr: min by (job) (sluice_queue_accepting) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis cannot keep a queued request safely, so writes over the limit get 503
          description: /actuator/health names the cause.
      - alert: SluiceDeadLetters
        expr: max by (job) (sluice_queue_dead_letters) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} request(s) that got a 202 could not be delivered"
          description: Retry or discard them on the dashboard or at /actuator/queues.
