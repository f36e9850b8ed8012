# Not run here: the project's tests have no cluster.
#
# The secret `serac-catalog` holds the other SERAC_CATALOG__LOCAL__ variables, such as CREDENTIAL and the keys for S3.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: serac-customers
spec:
  schedule: "*/5 * * * *"
  # Two runs at once are safe, but one of them works for nothing.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run takes up whatever this one leaves.
      backoffLimit: 0
      # Later than SERAC_DEADLINE, by the time that a pod may take to start.
      activeDeadlineSeconds: 290
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: serac
              image: serac:0.1.0
              args: [run, --json]
              env:
                - { name: SERAC_WORKLOAD, value: "s3://deploy/customers.toml" }
                - { name: SERAC_DEADLINE, value: 4m }
                - { name: SERAC_CATALOG__LOCAL__URI, value: "https://catalog.example.com" }
                - { name: SERAC_CATALOG__LOCAL__WAREHOUSE, value: sales }
              envFrom:
                - secretRef: { name: serac-catalog }
              # Serac sizes its threads and its memory from these.
              resources:
                limits: { cpu: "2", memory: 1Gi }
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
                seccompProfile: { type: RuntimeDefault }
              volumeMounts:
                - { name: temporary, mountPath: /tmp }
          volumes:
            - name: temporary
              emptyDir: { sizeLimit: 4Gi }
