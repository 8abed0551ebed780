groups:
  - name: unsnarl
    rules:
      - alert: UnsnarlNoWorker
        expr: absent(unsnarl_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready, so messages wait in Kafka.

      - alert: UnsnarlWorkerNotReady
        expr: unsnarl_ready == 0 or up{job="unsnarl"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down, is loading its state or does not hear from Kafka."

      - alert: UnsnarlWorkerRestarting
        expr: changes(process_start_time_seconds{job="unsnarl"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting; the end of its log says why."

      - alert: UnsnarlEventsBehind
        expr: sum(unsnarl_lag{topic="messages"}) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Messages come faster than they are annotated. Add workers.

      - alert: UnsnarlThreadsBehind
        expr: sum(unsnarl_lag{topic="annotated"}) > 100000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Threads change faster than they are described. Add workers with `--only describe`.

      - alert: UnsnarlSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(unsnarl_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One message in a hundred waits over a second for its event.

      - alert: UnsnarlDeadLetters
        expr: sum by (reason) (increase(unsnarl_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records got no event ({{ $labels.reason }}). See `unsnarl tail --topic dead-letters`."

      - alert: UnsnarlModelFailures
        expr: sum(increase(unsnarl_model_failures_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A model failed on a message, a thread or a stored state. The log says where.

      - alert: UnsnarlAccuracyFell
        expr: |
          sum(increase(unsnarl_native_replies_total{agreed="true"}[1h])) / sum(increase(unsnarl_native_replies_total[1h]))
            < 0.7 * sum(increase(unsnarl_native_replies_total{agreed="true"}[7d])) / sum(increase(unsnarl_native_replies_total[7d]))
          and sum(increase(unsnarl_native_replies_total[1h])) > 100
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The model agrees with native replies much less often than over the past week.
