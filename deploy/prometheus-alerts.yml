# Alerts for Tritone. The thresholds are starting points: set them from what your callers need.
groups:
  - name: tritone
    rules:
      - alert: TritoneDown
        expr: up{job=~"tritone.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics. It is down, or it is a gateway that needs a key."

      - alert: TritoneStageNotReady
        expr: min by (instance, stage) (tritone_stage_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stage }} on {{ $labels.instance }} is unloaded, dead or hung."

      - alert: TritoneRequestsFailing
        expr: >-
          sum by (instance, model) (rate(tritone_requests_total{status=~"unavailable|internal"}[5m]))
          / sum by (instance, model) (rate(tritone_requests_total[5m])) > 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.instance }} fails over 5% of its requests."

      - alert: TritoneGatewayFailing
        expr: >-
          sum by (instance) (rate(tritone_gateway_requests_total{status=~"5..", route!~"/health|/metrics"}[5m]))
          / sum by (instance) (rate(tritone_gateway_requests_total{route!~"/health|/metrics"}[5m])) > 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The gateway on {{ $labels.instance }} fails over 5% of its requests."

      - alert: TritoneOverloaded
        expr: sum by (instance, model) (rate(tritone_refusals_total{reason="busy"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.instance }} keeps refusing requests as busy."

      - alert: TritoneSlowFirstAudio
        expr: >-
          histogram_quantile(0.95, sum by (instance, model, le)
          (rate(tritone_first_audio_seconds_bucket{model=~".*_(stream|live)"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the streams of {{ $labels.model }} on {{ $labels.instance }} take 1 s to start."

      - alert: TritoneRecovered
        # The counts come from new processes after each recovery, so they are merged before they are compared.
        expr: >-
          max by (instance) (tritone_server_restarts + tritone_server_reloads)
          > min_over_time(max by (instance) (tritone_server_restarts + tritone_server_reloads)[30m:15s])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted or reloaded a model. See TRITONE_HOME/incidents."

      - alert: TritoneKeyAtItsLimit
        expr: sum by (key) (rate(tritone_gateway_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "The key {{ $labels.key }} keeps reaching its max_requests."
