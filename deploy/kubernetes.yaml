# Tritone with one GPU for each pod, scaled on queue depth. It needs NVIDIA's device plugin, KEDA, and a
# Prometheus that scrapes annotated pods and labels them with `namespace`. Edit the lines marked "yours".
apiVersion: v1
kind: Namespace
metadata:
  name: tritone
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tritone
  namespace: tritone
spec:
  accessModes: [ReadWriteMany] # every pod sees the same voices, and a new one downloads nothing
  resources:
    requests:
      storage: 20Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tritone
  namespace: tritone
spec:
  strategy: # an old pod goes first, so that its GPU is free. With a spare GPU, swap the two numbers.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: tritone}
  template:
    metadata:
      labels: {app: tritone}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8002"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add variables named TRITONE_...
      shareProcessNamespace: true # so that something reaps the processes of a server that was restarted
      terminationGracePeriodSeconds: 130 # streams in flight are finished first
      containers:
        - name: tritone
          image: registry.example.com/tritone:0.1.0 # yours, built from the Dockerfile
          env:
            - {name: TRITONE_MODEL, value: nano} # yours; coqui/XTTS-v2 also needs COQUI_TOS_AGREED=1
            - {name: TRITONE_FAMILIES, value: xtts} # yours; or in quotes a list, such as "xtts,bart,mimo"
            - name: TRITONE_API_KEY
              valueFrom: # no pod starts until this secret exists
                secretKeyRef: {name: tritone, key: api-key}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
            - {name: api, containerPort: 8080}
          resources:
            requests: {cpu: "8", memory: 24Gi}
            limits: {nvidia.com/gpu: 1}
          startupProbe: # the first start downloads the model and compiles kernels
            httpGet: {path: /health, port: api}
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /health, port: api}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe: # patient, since `tritone serve` restarts Triton itself
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 30
          lifecycle:
            preStop: # until the Service has stopped sending callers here
              exec:
                command: [sleep, "5"]
          volumeMounts:
            - {name: home, mountPath: /var/lib/tritone}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: home
          persistentVolumeClaim: {claimName: tritone}
        - name: shm # tensors pass between the stages in shared memory
          emptyDir: {medium: Memory, sizeLimit: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tritone
  namespace: tritone
spec:
  selector: {app: tritone}
  ports: # the API key guards `api` alone
    - {name: http, port: 8000, targetPort: http}
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: api, port: 8080, targetPort: api}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tritone
  namespace: tritone
spec:
  scaleTargetRef: {name: tritone}
  minReplicaCount: 1 # the queue is in the pods, so with none there would be nothing to measure
  maxReplicaCount: 4
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: # a pod takes minutes to help
          policies: [{type: Pods, value: 1, periodSeconds: 120}]
        scaleDown: # a short queue does not mean that half the pods would do
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-server.monitoring.svc # yours
        # Requests that wait for their first audio: the mean of the last minute. The threshold is for one pod.
        query: avg_over_time(sum(tritone_queue_depth{namespace="tritone"})[1m:5s])
        threshold: "16"
