# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy worker raises nothing
    interval: 1m
    input_series:
      - {series: 'unsnarl_ready{instance="a"}', values: 1x200}
      - {series: 'unsnarl_lag{topic="messages"}', values: 20x200}
      - {series: 'unsnarl_dead_letters_total{reason="key"}', values: 3x200}
      - {series: 'unsnarl_native_replies_total{agreed="true"}', values: 0+6x200}
      - {series: 'unsnarl_native_replies_total{agreed="false"}', values: 0+4x200}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3h, exp_samples: []}

  - name: a sick one raises them all
    interval: 1m
    input_series:
      - {series: 'unsnarl_ready{instance="a"}', values: 0x600}
      - {series: 'process_start_time_seconds{job="unsnarl"}', values: 0+60x600}
      - {series: 'unsnarl_lag{topic="messages"}', values: 0+100x600}
      - {series: 'unsnarl_lag{topic="annotated"}', values: 0+1000x600}
      - {series: 'unsnarl_latency_seconds_bucket{le="1"}', values: 0+1x600}
      - {series: 'unsnarl_latency_seconds_bucket{le="10"}', values: 0+9x600}
      - {series: 'unsnarl_latency_seconds_bucket{le="+Inf"}', values: 0+9x600}
      - {series: 'unsnarl_dead_letters_total{reason="key"}', values: 0+1x600}
      - {series: unsnarl_model_failures_total, values: 0+1x600}
      - {series: 'unsnarl_native_replies_total{agreed="true"}', values: 0+6x450 2700x150}
      - {series: 'unsnarl_native_replies_total{agreed="false"}', values: 0+4x600}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 10h
        exp_samples: [{labels: "{}", value: 9}]
