# A ClosureX campaign as a Kubernetes indexed Job; ../scaling.md explains it. Each pod is a rank.
# Set the image, the number of pods (in both places), the cores of each, and the volume's class.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: closurex-campaign
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closurex-campaign
spec: # no rules, so no traffic
  podSelector:
    matchLabels:
      app: closurex-campaign
  policyTypes: [Ingress, Egress]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: closurex-campaign
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 100
  template:
    metadata:
      labels:
        app: closurex-campaign
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: fuzz
          image: closurex-campaign:1
          workingDir: /fuzz
          # The container is the sandbox: the default seccomp profile refuses bubblewrap.
          command: [closurex, fuzz]
          args: [--no-sandbox, -V, "86400", -i, seeds, -o, /shared/out, --bundles, /shared/bundles,
                 --, ./program, "@@"]
          env:
            - {name: CLOSUREX_JOURNAL, value: /tmp/journal} # the usual place is read-only here
          resources:
            limits:
              cpu: "4"
              memory: 8Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: shared
          persistentVolumeClaim:
            claimName: closurex-campaign
        - name: scratch
          emptyDir:
            medium: Memory
            sizeLimit: 2Gi
