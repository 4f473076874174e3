rule_files: [../../../kubernetes/monitoring/alerts.yaml]

tests:
  - name: throttling
    interval: 1m
    input_series:
      - {series: 'cachebudget_threads{namespace="n",pod="crowded",container="c"}', values: 4x30}
      - {series: 'cachebudget_runnable_threads{namespace="n",pod="crowded",container="c"}', values: 384x30}
      - {series: 'cachebudget_periods_total{namespace="n",pod="crowded",container="c"}', values: 0+600x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="crowded",container="c"}', values: 0+570x30}

      - {series: 'cachebudget_threads{namespace="n",pod="dry",container="c"}', values: 4x30}
      - {series: 'cachebudget_runnable_threads{namespace="n",pod="dry",container="c"}', values: 384x30}
      - {series: 'cachebudget_periods_total{namespace="n",pod="dry",container="c"}', values: 0+600x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="dry",container="c"}', values: 0+570x30}
      - {series: 'cachebudget_preloaded_processes{namespace="n",pod="dry",container="c"}', values: 1x30}
      - {series: 'cachebudget_dry_run_threads{namespace="n",pod="dry",container="c"}', values: 384 stale _x7 384 stale _x7 384 stale}

      - {series: 'cachebudget_threads{namespace="n",pod="static",container="c"}', values: 4x30}
      - {series: 'cachebudget_runnable_threads{namespace="n",pod="static",container="c"}', values: 384x30}
      - {series: 'cachebudget_periods_total{namespace="n",pod="static",container="c"}', values: 0+600x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="static",container="c"}', values: 0+570x30}
      - {series: 'cachebudget_preloaded_processes{namespace="n",pod="static",container="c"}', values: 0x30}
      - {series: 'cachebudget_injection{namespace="n",pod="static",container="c",injection="preload"}', values: 1x30}

      - {series: 'cachebudget_threads{namespace="n",pod="small",container="c"}', values: 1x30}
      - {series: 'cachebudget_runnable_threads{namespace="n",pod="small",container="c"}', values: 1x30}
      - {series: 'cachebudget_periods_total{namespace="n",pod="small",container="c"}', values: 0+600x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="small",container="c"}', values: 0+450x30}

      - {series: 'cachebudget_threads{namespace="n",pod="bursty",container="c"}', values: 4x30}
      - {series: 'cachebudget_runnable_threads{namespace="n",pod="bursty",container="c"}', values: 20x30}
      - {series: 'cachebudget_periods_total{namespace="n",pod="bursty",container="c"}', values: 0+600x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="bursty",container="c"}', values: 0+30x30}

      - {series: 'cachebudget_periods_total{namespace="n",pod="unlimited",container="c"}', values: 0x30}
      - {series: 'cachebudget_throttled_periods_total{namespace="n",pod="unlimited",container="c"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: CachebudgetOversubscribed, exp_alerts: []}
      - eval_time: 25m
        alertname: CachebudgetOversubscribed
        exp_alerts:
          - exp_labels: {severity: warning, preload: "off", namespace: n, pod: crowded, container: c}
            exp_annotations:
              summary: n/crowded/c runs far more threads than it has CPUs
              description: It is throttled in 95% of its periods. Give it the preload, or fewer threads.
          - exp_labels: {severity: warning, preload: dry-run, namespace: n, pod: dry, container: c}
            exp_annotations:
              summary: n/dry/c runs far more threads than it has CPUs
              description: It is throttled in 95% of its periods. End its dry run, and its pools shrink.
          - exp_labels: {severity: warning, preload: "on", namespace: n, pod: static, container: c}
            exp_annotations:
              summary: n/static/c runs far more threads than it has CPUs
              description: It is throttled in 95% of its periods. The preload has not lowered them, and `cachebudget ps` says why.
      - eval_time: 25m
        alertname: CachebudgetThrottled
        exp_alerts:
          - exp_labels: {severity: info, namespace: n, pod: small, container: c}
            exp_annotations:
              summary: n/small/c needs more CPU than its limit
              description: It is throttled in 75% of its periods, though it has few threads running. Raise its limit.

  - name: faults that last, and those of an upgrade
    interval: 1m
    input_series:
      - {series: 'cachebudget_nri_connected{instance="off"}', values: 0x20}
      - {series: 'cachebudget_nri_connected{instance="upgraded"}', values: 1x18 0 0}
      - {series: 'cachebudget_daemon_up{instance="dead"}', values: 0x20}
      - {series: 'cachebudget_daemon_up{instance="upgraded"}', values: 1x18 0 0}
      - {series: 'cachebudget_injection_missed{namespace="n",pod="p",container="c",reason="why"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: CachebudgetNriDisconnected
        exp_alerts:
          - exp_labels: {severity: warning, instance: "off"}
            exp_annotations:
              summary: Containers start without cachebudget on off
              description: NRI is off, or the container runtime is down. See the plugin's log.
      - eval_time: 20m
        alertname: CachebudgetDaemonDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: dead}
            exp_annotations:
              summary: cachebudgetd does not answer on dead
              description: Programs follow only the limits that they can see. See the daemon's log.
      - eval_time: 20m
        alertname: CachebudgetInjectionMissed
        exp_alerts:
          - exp_labels: {severity: info, namespace: n, pod: p, container: c, reason: why}
            exp_annotations:
              summary: n/p/c did not get what was asked for
              description: "The cause: why."
