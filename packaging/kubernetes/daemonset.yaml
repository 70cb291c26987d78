# perfd on every node, with a shipper to ClickHouse. Change the image and the URL.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: perfd
  namespace: perfd
spec:
  selector:
    matchLabels: {app: perfd}
  template:
    metadata:
      labels: {app: perfd}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: daemon
          image: &image registry.example.com/perfd:0.2.0
          command: [perfd, --continuous, --host=$(NODE)]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          # This also gives it the node's cgroups, and not only its own.
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: socket, mountPath: /run/perfd}
            - {name: history, mountPath: /var/lib/perfd}
            # It lists these two, for the names of pods and containers.
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
        - name: shipper
          image: *image
          command: [perfd-ctl, ship, --clickhouse, "https://clickhouse.example.com:8443"]
          env:
            - {name: STATE_DIRECTORY, value: /var/lib/perfd-ship}
            - {name: CREDENTIALS_DIRECTORY, value: /run/credentials}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: socket, mountPath: /run/perfd}
            - {name: cursor, mountPath: /var/lib/perfd-ship}
            - {name: password, mountPath: /run/credentials, readOnly: true}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: history, hostPath: {path: /var/lib/perfd, type: DirectoryOrCreate}}
        - {name: cursor, hostPath: {path: /var/lib/perfd-ship, type: DirectoryOrCreate}}
        - {name: pods, hostPath: {path: /var/log/pods}}
        - {name: containers, hostPath: {path: /var/log/containers}}
        # Its key perfd-ship holds USER:PASSWORD.
        - {name: password, secret: {secretName: perfd-ship, optional: true}}
