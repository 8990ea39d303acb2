rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sluice_store_available{instance="a"}', values: 1 1 0 0 0}
      - {series: 'sluice_breaker_state{breaker="stock", instance="a"}', values: 2 1 2 2 2}
      - {series: 'sluice_breaker_state{breaker="stock", instance="b"}', values: 4x70}
    alert_rule_test:
      - {eval_time: 2m, alertname: SluiceStoreUnavailable, exp_alerts: []}
      - eval_time: 4m
        alertname: SluiceStoreUnavailable
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot use Redis, so its limits follow on-store-failure
              description: The cause is in the node's log and at /actuator/health.
      - eval_time: 4m
        alertname: SluiceBreakerOpen
        exp_alerts:
          - exp_labels: {severity: critical, breaker: stock}
            exp_annotations: {summary: Breaker stock keeps opening}
      - {eval_time: 59m, alertname: SluiceBreakerForced, exp_alerts: []}
      - eval_time: 61m
        alertname: SluiceBreakerForced
        exp_alerts:
          - exp_labels: {severity: warning, breaker: stock, instance: b}
            exp_annotations: {summary: Breaker stock on b was forced and has not been released}
  - name: only the node, route or limit that is in trouble raises an alert
    interval: 1m
    input_series:
      - {series: 'sluice_store_calls_seconds_bucket{instance="a", le="0.05"}', values: 0+90x20}
      - {series: 'sluice_store_calls_seconds_bucket{instance="a", le="0.25"}', values: 0+100x20}
      - {series: 'sluice_store_calls_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'sluice_store_calls_seconds_bucket{instance="b", le="0.05"}', values: 0+100x20}
      - {series: 'sluice_store_calls_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x20}
      - {series: 'sluice_requests_seconds_count{route="login", outcome="refused"}', values: 0+60x20}
      - {series: 'sluice_requests_seconds_count{route="login", outcome="admitted"}', values: 0+40x20}
      - {series: 'sluice_requests_seconds_count{route="api", outcome="refused"}', values: 0+40x20}
      - {series: 'sluice_requests_seconds_count{route="api", outcome="admitted"}', values: 0+60x20}
      - {series: 'sluice_decisions_total{route="api", limit="keys", outcome="unavailable"}', values: 0+1x20}
      - {series: 'sluice_decisions_total{route="login", limit="ip", outcome="unavailable"}', values: 7x20}
      - {series: 'sluice_config_rejected{instance="a"}', values: 1x20}
      - {series: 'sluice_config_rejected{instance="b"}', values: 0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: SluiceStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Redis takes over 50 ms for 1 % of the calls from a}
      - eval_time: 20m
        alertname: SluiceRouteMostlyRefused
        exp_alerts:
          - exp_labels: {severity: warning, route: login}
            exp_annotations: {summary: Limits refuse over half the requests on route login}
      - eval_time: 20m
        alertname: SluiceCannotDecide
        exp_alerts:
          - exp_labels: {severity: critical, route: api, limit: keys}
            exp_annotations: {summary: 'Limit keys on route api answers 503: its store is down'}
      - eval_time: 20m
        alertname: SluiceConfigurationRejected
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 'a has refused its changed file, and would not start on it'}
  - name: two nodes that report the same queues raise each alert once
    interval: 1m
    input_series:
      - {series: 'sluice_queue_oldest_seconds{job="sluice", instance="a"}', values: 800+60x10}
      - {series: 'sluice_queue_oldest_seconds{job="sluice", instance="b"}', values: 800+60x10}
      - {series: 'sluice_queue_bytes{job="sluice", instance="a"}', values: 2e8 2e8 2e8 2.2e8 2.2e8}
      - {series: 'sluice_queue_bytes{job="sluice", instance="b"}', values: 2e8 2e8 2e8 2.2e8 2.2e8}
      - {series: 'sluice_queue_dead_letters{job="sluice", instance="a"}', values: 0 0 3 3 0}
      - {series: 'sluice_queue_dead_letters{job="sluice", instance="b"}', values: 0 0 3 3 0}
      - {series: 'sluice_queue_accepting{job="sluice", instance="a"}', values: 1 0 0 0 1}
      - {series: 'sluice_queue_accepting{job="sluice", instance="b"}', values: 1 1 0 0 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: SluiceQueueNotAccepting, exp_alerts: []}
      - eval_time: 3m
        alertname: SluiceQueueNotAccepting
        exp_alerts:
          - exp_labels: {severity: critical, job: sluice}
            exp_annotations:
              summary: Redis cannot keep a queued request safely, so writes over the limit get 503
              description: /actuator/health names the cause.
      - {eval_time: 6m, alertname: SluiceQueueBehind, exp_alerts: []}
      - eval_time: 7m
        alertname: SluiceQueueBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: sluice}
            exp_annotations:
              summary: A queued request has waited for over 15 minutes
              description: /actuator/queues says whether a queue is stalled. After 24 hours a request becomes a dead letter.
      - {eval_time: 2m, alertname: SluiceQueueNearlyFull, exp_alerts: []}
      - eval_time: 4m
        alertname: SluiceQueueNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical, job: sluice}
            exp_annotations:
              summary: The queues are over 80 % full, and will refuse requests when they are full
      - eval_time: 3m
        alertname: SluiceDeadLetters
        exp_alerts:
          - exp_labels: {severity: critical, job: sluice}
            exp_annotations:
              summary: 3 request(s) that got a 202 could not be delivered
              description: Retry or discard them on the dashboard or at /actuator/queues.
      - {eval_time: 4m, alertname: SluiceDeadLetters, exp_alerts: []}
