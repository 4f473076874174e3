# Prometheus rules for the plugin's /metrics. docs/kubernetes.md says how to scrape it.
groups:
  - name: cachebudget
    rules:
      # One rule for each remedy. They look back, as processes come and go between scrapes.
      # This is for a container that has no preload.
      - alert: CachebudgetOversubscribed
        expr: |
          (rate(cachebudget_throttled_periods_total[5m]) / rate(cachebudget_periods_total[5m]) > 0.25
           and avg_over_time(cachebudget_runnable_threads[5m]) > 2 * cachebudget_threads)
          unless max_over_time(cachebudget_preloaded_processes[15m]) > 0
          unless ignoring(injection) cachebudget_injection{injection!~"none|mount"}
        for: 15m
        labels:
          severity: warning
          preload: "off"
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} runs far more threads than it has CPUs"
          description: >-
            It is throttled in {{ $value | humanizePercentage }} of its periods. Give it the preload,
            or fewer threads.

      # For one whose pools only a dry run keeps large.
      - alert: CachebudgetOversubscribed
        expr: |
          (rate(cachebudget_throttled_periods_total[5m]) / rate(cachebudget_periods_total[5m]) > 0.25
           and avg_over_time(cachebudget_runnable_threads[5m]) > 2 * cachebudget_threads)
          and max_over_time(cachebudget_dry_run_threads[15m])
        for: 15m
        labels:
          severity: warning
          preload: dry-run
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} runs far more threads than it has CPUs"
          description: >-
            It is throttled in {{ $value | humanizePercentage }} of its periods. End its dry run, and
            its pools shrink.

      # For one whose threads the preload does not reach.
      - alert: CachebudgetOversubscribed
        expr: |
          (rate(cachebudget_throttled_periods_total[5m]) / rate(cachebudget_periods_total[5m]) > 0.25
           and avg_over_time(cachebudget_runnable_threads[5m]) > 2 * cachebudget_threads)
          and (max_over_time(cachebudget_preloaded_processes[15m]) > 0
               or max without (injection) (cachebudget_injection{injection!~"none|mount"}))
          unless max_over_time(cachebudget_dry_run_threads[15m])
        for: 15m
        labels:
          severity: warning
          preload: "on"
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} runs far more threads than it has CPUs"
          description: >-
            It is throttled in {{ $value | humanizePercentage }} of its periods. The preload has not
            lowered them, and `cachebudget ps` says why.

      - alert: CachebudgetThrottled
        expr: |
          rate(cachebudget_throttled_periods_total[5m]) / rate(cachebudget_periods_total[5m]) > 0.5
          unless avg_over_time(cachebudget_runnable_threads[5m]) > 2 * cachebudget_threads
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} needs more CPU than its limit"
          description: >-
            It is throttled in {{ $value | humanizePercentage }} of its periods, though it has few
            threads running. Raise its limit.

      - alert: CachebudgetInjectionMissed
        expr: cachebudget_injection_missed == 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} did not get what was asked for"
          description: "The cause: {{ $labels.reason }}."

      - alert: CachebudgetNriDisconnected
        expr: cachebudget_nri_connected == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Containers start without cachebudget on {{ $labels.instance }}"
          description: NRI is off, or the container runtime is down. See the plugin's log.

      - alert: CachebudgetDaemonDown
        expr: cachebudget_daemon_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "cachebudgetd does not answer on {{ $labels.instance }}"
          description: Programs follow only the limits that they can see. See the daemon's log.
